import re
import tempfile
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import mumd
from mumd.state.redis.embedded import server_binary
from tests.cli.running import run
from tests.helpers import flags, redis_server
from tests.web.browser import shown, visit
from tests.web.conftest import ODD_NAMES, served

VIEWS = {
    "#/": "Topics over time",
    "#/topics": "Topics",
    "#/topics/0": "Audience",
    "#/stories": "flood",
    "#/groups": "Like-minded users",
    "#/groups/0": "Typical members",
    "#/users": "All posts",
    "#/users/wonk_1": "Interests over time",
}
DATES_ARE_APART = """() => [...document.querySelectorAll(".axis span + span")].every(
  (date) => date.previousSibling.getBoundingClientRect().right < date.getBoundingClientRect().left)"""


@pytest.fixture(scope="module")
def report(shown_state, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    run("report", path, "--users", 200, *flags(shown_state))
    return path.as_uri()


@pytest.fixture(params=["url", "report"])
def address(request):
    """The dashboard, and then the report, which has the same views."""
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("width", [1280, 360])
def test_every_view_is_drawn_within_the_screen(page, address, width):
    page.set_viewport_size({"width": width, "height": 800})
    titles = set()
    for view, words in VIEWS.items():
        main = visit(page, address, view)
        expect(main).to_contain_text(words)
        assert page.evaluate(DATES_ARE_APART), view
        titles.add(page.title())
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
    assert len(titles) == len(VIEWS) and visit(page, address, "#/").locator(".axis span").count() > 2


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


def names_in(scope):
    return scope.locator("tbody tr td:first-child").all_inner_texts()


def through_the_pages(page, title):
    """The first cell of every row of a card's table."""
    card, found = page.locator(".card", has=page.get_by_role("heading", name=title)), []
    while True:
        found += names_in(card)
        if not card.get_by_role("link", name="Next", exact=True).count():
            return found
        card.get_by_role("link", name="Next", exact=True).click()
        shown(page)


def figure(page, name):
    return page.locator(".figures div", has=page.get_by_text(name, exact=True)).locator("dd")


def test_users_topics_and_stories_are_found_by_any_part(page, address):
    for view, part, whole in [
        ("users", "GAZER_1", "stargazer_1"),
        ("topics", "allot", "ballot"),
        ("stories", "loo", "flood"),
    ]:
        main = visit(page, address, f"#/{view}")
        before = main.locator(".card").first.locator("tbody tr").all_inner_texts()
        page.get_by_role("searchbox").fill(part)
        rows = shown(page).locator(".card").first.locator("tbody tr")
        assert whole in rows.first.inner_text() and rows.all_inner_texts() != before


def test_long_lists_are_whole_paged_and_sorted(page, url, profiles):
    visit(page, url, "#/users?q=_by&sort=name")
    assert through_the_pages(page, "300 found") == [f"passer_{number:03}_by" for number in range(300)]
    group, table = profiles["wonk_1"].group, profiles.frame("profiles")
    members = table.filter(group=group).sort("posts", "user", descending=[True, False])["user"]
    visit(page, url, f"#/groups/{group}")
    assert through_the_pages(page, re.compile("^Members")) == members.to_list() and len(members) > 25
    expect(visit(page, url, "#/stories").locator("tbody a").first).to_have_text(profiles.stories()[0].label)
    page.get_by_role("link", name="By date").click()
    peaks = shown(page).locator("tbody td:nth-last-child(2)").all_inner_texts()
    assert len(set(peaks)) > 2 and peaks == sorted(peaks, reverse=True)


def test_the_groups_have_the_sizes_of_the_export(page, address, profiles):
    table = profiles.frame("groups")
    sizes = {f"Group {id}": f"{100 * n / len(table):.1f}%" for id, n in table["group"].value_counts().rows()}
    card = visit(page, address, "#/groups").locator(".card").first
    assert dict(zip(names_in(card), card.locator("td:last-child").all_inner_texts(), strict=True)) == sizes


def test_counts_that_differ_have_different_headings(page, url, profiles):
    trend = next(trend for trend in profiles.trending() if trend.kind == "story")
    row = visit(page, url, "#/").locator("tr", has=page.locator(f'a[href="#/stories/{trend.id}"]'))
    headers, cells = row.locator("xpath=ancestor::table").locator("th"), row.locator("td")
    counts = dict(zip(headers.all_inner_texts(), cells.all_inner_texts(), strict=True))
    assert counts["Recent posts"] == f"{trend.posts:,}" and "Posts" not in counts
    row.get_by_role("link").click()
    expect(figure(shown(page).page, "All posts")).to_have_text(counts["All posts"])
    first = profiles.audience(0)[0]
    card = visit(page, url, "#/topics/0").locator(".card", has_text="Audience, by")
    assert card.locator("th").all_inner_texts()[1:3] == ["Posts on it", "All their posts"]
    assert card.locator("td").all_inner_texts()[1:3] == [f"{first.topic_posts:,.0f}", f"{first.posts:,}"]


def test_a_newborn_topic_has_no_posts_before_it_was_born(page, url, profiles):
    newborn = max((topic for topic in profiles.topics() if topic.posts), key=lambda topic: topic.born)
    main = visit(page, url, f"#/topics/{newborn.id}?by=day")
    assert figure(page, "Born").inner_text() <= main.locator(".axis span").first.inner_text()
    expect(main.locator("tr", has_text="was born").locator("td").first).to_have_text(
        figure(page, "Born").inner_text()
    )
    assert newborn.born > min(topic.born for topic in profiles.topics())


def test_back_and_reload_keep_the_place_and_the_search(page, address):
    page.set_viewport_size({"width": 360, "height": 500})
    visit(page, address, "#/users")
    page.get_by_role("searchbox").press_sequentially("wonk")
    link = shown(page).locator("tbody a").filter(has_text="wonk").nth(20)
    link.scroll_into_view_if_needed()
    name, place = link.inner_text(), page.evaluate("scrollY")
    link.click()
    expect(page).to_have_title(re.compile(f"^{name} · mumd"))
    assert place > 0 == page.evaluate("scrollY")
    for move in (page.go_back, page.reload):
        move()
        expect(page.get_by_role("searchbox")).to_have_value("wonk")
        expect(page).to_have_title(re.compile("^wonk · Users · mumd"))
        assert page.evaluate("scrollY") == place


def test_dragging_across_the_timeline_zooms_in(page, url):
    main = visit(page, url, "#/?by=week")
    expect(main).to_contain_text("Each step is one week")
    page.get_by_role("link", name="Auto", exact=True).click()
    box = shown(page).locator(".plot").first.bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 5)
    expect(page.locator(".tip")).to_contain_text("2025-03-01")
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 10.5 / 90, box["y"] + 5)
    page.mouse.up()
    expect(page.get_by_label("before")).to_have_value("2025-03-12")
    expect(main).to_contain_text("Each step is 6 hours")
    assert main.locator(".plot").first.locator("rect").count() == 44


def test_a_users_page_shows_any_period_and_compares(page, url, profiles):
    visit(page, url, "#/users/pixel_1")
    page.get_by_label("From").fill("2025-05-01")
    expect(figure(page, "Posts in this period")).to_have_text(str(profiles.get("pixel_1", "2025-05").posts))
    page.get_by_role("link", name="Compare with").click()
    page.get_by_label("and user").fill("nobody")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("There is no profile of nobody.")
    page.get_by_label("and user").fill("terrace_1")
    page.keyboard.press("Enter")
    expect(page.locator(".card", has_text="More in terrace_1")).to_contain_text(
        profiles["terrace_1"].topics[0].label
    )
    expect(visit(page, url, "#/users/passer_001_by")).to_contain_text("With only 1 post")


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
