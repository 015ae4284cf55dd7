import os
import shutil
import tempfile
import uuid
from contextlib import ExitStack

import pytest
from hypothesis import settings

import mumd
from mumd import synthetic
from mumd.state.redis.embedded import server_binary
from tests.helpers import mumd as run_mumd
from tests.helpers import open_store, redis_server, restore

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("MUMD_")]:
    del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests, and all that need the broker, share a process, so costly fixtures start once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("kafka" if "broker" in item.fixturenames else item.path.stem))


def pytest_sessionfinish(session):
    """CI installs everything, so there a skipped test means that something is broken."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Whatever a test leaves in the working folder stays out of the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def posts():
    """A generated stream: id, user, time, text."""
    return synthetic.stream(6000, users=120)


@pytest.fixture(scope="session")
def posts_file(posts, tmp_path_factory):
    path = tmp_path_factory.mktemp("posts") / "posts.jsonl"
    posts.write_ndjson(path)
    return path


@pytest.fixture(scope="session")
def replayed_state(tmp_path_factory):
    """A state folder with 20,000 generated posts replayed. Tests must not change it."""
    folder = tmp_path_factory.mktemp("replayed")
    synthetic.stream(20_000).write_ndjson(folder / "posts.jsonl")
    mumd.replay(folder / "posts.jsonl", state=folder / "state", warm_up=5000, batch_size=1000)
    return folder / "state"


@pytest.fixture(scope="session")
def model_snapshot(replayed_state):
    """Restoring this spares a test the warm-up."""
    return run_mumd(
        "snapshot", "save", replayed_state.parent / "model.mumd", "--state", replayed_state
    ).stdout.strip()


@pytest.fixture(scope="session", params=["embedded", "redis-server"])
def server(request):
    """The settings that reach a running server of each kind."""
    with tempfile.TemporaryDirectory() as folder:
        if request.param == "embedded":
            with open_store({"state": folder}):
                yield {"state": folder}
        else:
            binary = shutil.which("redis-server") or pytest.skip("redis-server is not installed")
            with redis_server(binary, folder) as url:
                yield {"redis": url}


@pytest.fixture
def place(server):
    """An empty namespace, on each kind of server in turn."""
    return server | {"namespace": f"test-{uuid.uuid4().hex[:8]}"}


@pytest.fixture
def own_redis():
    """Starts a server that the test may misconfigure, and gives its URL."""
    with ExitStack() as servers:
        yield lambda *options: servers.enter_context(
            redis_server(server_binary(), servers.enter_context(tempfile.TemporaryDirectory()), *options)
        )


@pytest.fixture
def warm_place(place, model_snapshot):
    """An empty namespace that already has a model."""
    restore(place, model_snapshot)
    return place
