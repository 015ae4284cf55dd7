import uuid

import pytest

from tests.state.servers import Cluster, Sentinels


@pytest.fixture(scope="session")
def running_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    """Three primaries with a replica each. A test may kill them and move their slots."""
    running_cluster.settle()
    return running_cluster


@pytest.fixture
def cluster_place(cluster):
    return {"redis": cluster.url, "namespace": f"test-{uuid.uuid4().hex[:8]}"}


@pytest.fixture
def sentinels(tmp_path):
    with Sentinels(tmp_path / "sentinels", sentinels=1) as sentinels:
        yield sentinels
