import tempfile
import uuid

import pytest

from tests.helpers import open_store, restore


@pytest.fixture(scope="package")
def shared_folder():
    with tempfile.TemporaryDirectory() as folder, open_store({"state": folder}):
        yield folder


@pytest.fixture
def empty(shared_folder):
    """An empty namespace."""
    return {"state": shared_folder, "namespace": f"test-{uuid.uuid4().hex[:8]}"}


@pytest.fixture
def warm(empty, model_snapshot):
    """One that has a model."""
    restore(empty, model_snapshot)
    return empty
