import shutil
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect

import mumd
from mumd.settings.web import ServeSettings
from mumd.state.models.topic_names import rename_topic
from mumd.web.server import serving
from tests.helpers import open_store
from tests.web.browser import CHROMIUM, chromium

ODD_NAMES = [
    "<script>window.hit=1</script>",
    '"><img src=x onerror=window.hit=1>',
    "a/similar",
    "..",
    "50%?#",
]
TOKEN = "sixteen-letters-or-more"

expect.set_options(timeout=20_000)


@contextmanager
def served(place, **settings):
    with open_store(place) as store, serving(store, ServeSettings(**{"serve": 0} | settings)) as url:
        yield url


@pytest.fixture(scope="session")
def shown_state(replayed_state, tmp_path_factory):
    """The generated stream, 300 users with one post, and some users whose names and words are markup."""
    folder = shutil.copytree(replayed_state, tmp_path_factory.mktemp("shown") / "state")
    posts = [{"user": name, "text": "rocket orbit telescope"} for name in ODD_NAMES for _ in range(400)]
    posts += [{"user": f"passer_{number:03}_by", "text": "sourdough recipe garlic"} for number in range(300)]
    mumd.replay(posts, state=folder, frozen=True)
    with mumd.Profiles(state=folder) as profiles:
        topic = profiles[ODD_NAMES[0]].topics[0].id
    with open_store({"state": folder}) as store:
        rename_topic(store, topic, ODD_NAMES[1])
    return {"state": folder}


@pytest.fixture(scope="session")
def url(shown_state):
    with served(shown_state) as url:
        yield url


@pytest.fixture(scope="session")
def client(url):
    with httpx.Client(base_url=url, trust_env=False) as client:
        yield client


@pytest.fixture(scope="session")
def profiles(shown_state):
    with mumd.Profiles(**shown_state) as profiles:
        yield profiles


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed.")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It fails the test if a script throws, or if anything is fetched from another machine."""
    page, faults = browser.new_page(ignore_https_errors=True), []
    page.set_default_timeout(20_000)
    page.on("pageerror", faults.append)
    local = ("http://127.0.0.1:", "https://127.0.0.1:", "file:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    page.close()
    assert not faults
