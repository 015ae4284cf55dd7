import tempfile
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import mumd
from mumd.state.redis.embedded import server_binary
from tests.helpers import flags, redis_server, wait_until
from tests.helpers import mumd as run_mumd
from tests.web.browser import visit
from tests.web.conftest import ODD_NAMES, served

expect.set_options(timeout=20_000)
VIEWS = {
    "#/": "Topics over time",
    "#/topics": "Topics",
    "#/topics/0": "Audience",
    "#/stories": "flood",
    "#/groups": "Like-minded users",
    "#/groups/0": "Typical members",
    "#/users": "Most active",
    "#/users/wonk_1": "Lifetime against recent",
}


@pytest.fixture(scope="module")
def report(shown_state, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    run_mumd("report", path, *flags(shown_state))
    return path.as_uri()


@pytest.fixture(params=["url", "report"])
def address(request):
    """The dashboard, and then the report, which has the same views."""
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("width", [1280, 360])
def test_every_view_is_drawn_within_the_screen(page, address, width):
    page.set_viewport_size({"width": width, "height": 800})
    for view, words in VIEWS.items():
        main = visit(page, address, view)
        expect(main).to_contain_text(words)
        assert main.locator(".chart").count() == main.locator(".chart .plot-container").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
    assert visit(page, address, "#/").locator(".chart").count()


def test_users_text_stays_text(page, address):
    for name in ODD_NAMES:
        main = visit(page, address, f"#/users/{quote(name, safe='')}")
        expect(main.locator("h1")).to_have_text(name)
        expect(main).to_contain_text(ODD_NAMES[1])  # a topic's name
    for view in ("#/", "#/topics", "#/groups", "#/users"):
        assert not visit(page, address, view).locator("img, script").count()
    assert page.evaluate("window.hit") is None


def test_a_user_is_found_by_keyboard_alone(page, url):
    visit(page, url, "#/")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("wonk_12")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("wonk_12")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("Typical members")


def test_the_text_of_a_view_does_not_wait_for_the_charts(page, url):
    held = []
    page.route("**/plotly.js", lambda route: held.append(route))
    page.goto(url, wait_until="domcontentloaded")
    wait_until(lambda: page.evaluate("true") and held)  # the call lets Playwright run the route
    expect(page.locator("main")).to_contain_text("Latest events")
    assert not page.locator(".plot-container").count()
    held[0].continue_()
    expect(page.locator(".plot-container")).to_be_visible()


def test_an_unknown_user_gets_a_sentence(page, url):
    expect(visit(page, url, "#/users/nobody")).to_contain_text("There is no profile of nobody.")


def test_the_openapi_page_lists_the_routes(page, url):
    page.goto(url + "docs")
    expect(page.locator("#swagger")).to_contain_text("/api/trending")


def test_the_page_follows_the_state_without_being_reloaded(page, posts, tmp_path):
    with tempfile.TemporaryDirectory() as folder:
        place = {"redis": f"unix://{folder}/r.sock"}
        with served(place) as url:
            with redis_server(server_binary(), folder):
                main = visit(page, url, "#/")
                expect(main).to_contain_text("No data yet")
                mumd.replay(posts[:10], **place)
                expect(main).to_contain_text("Warming up")
                mumd.replay(posts[10:2000], **place)
                expect(main).to_contain_text("2,000")
            expect(main).to_contain_text("Redis is away")
            with redis_server(server_binary(), folder):
                expect(main).to_contain_text("Topics over time")
