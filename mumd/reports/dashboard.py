"""The dashboard's frame. Its scripts draw the views, from the API or from a report's own data."""

from mumd.reports.page import Html, element

STYLES = ["page.css", "dashboard.css"]
_VIEWS = {
    "": "Overview",
    "topics": "Topics",
    "stories": "Stories",
    "groups": "Groups",
    "users": "Users",
}


def scripts_with(source: str) -> list[str]:
    """`source` is the script that fetches answers."""
    views = ["stream.js", "topics.js", "stories.js", "groups.js", "users.js"]
    return ["address.js", "components.js", "plots.js", "timeline.js", *views, source, "dashboard.js"]


def frame() -> Html:
    links = (element("a", name, href=f"#/{path}") for path, name in _VIEWS.items())
    bar = element(
        "div",
        element("a", "mumd", href="#/", class_="brand"),
        element("nav", *links),
        element("small", id="clock", class_="wide"),
        element("span", id="state", role="status"),
    )
    return Html(element("header", bar) + element("main", element("noscript", "This page needs JavaScript.")))
