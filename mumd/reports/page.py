"""Self-contained pages, built from components. Whatever is not `Html` is text, and is escaped."""

import base64
import hashlib
import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from mumd.reports.assets import ASSETS, ICON, policy


class Html(str):
    """Markup that this module made."""


def element(tag: str, /, *children: str, **attributes: str) -> Html:
    """For `class`, write `class_`."""
    named = "".join(f' {name.rstrip("_")}="{html.escape(value)}"' for name, value in attributes.items())
    inside = "".join(child if isinstance(child, Html) else html.escape(child) for child in children)
    return Html(f"<{tag}{named}>{inside}</{tag}>")


def paragraph(*children: str) -> Html:
    return element("p", *children)


def section(title: str, *children: str) -> Html:
    return element("section", element("h2", title), *children, class_="card")


def columns(*children: str) -> Html:
    """Side by side where there is room."""
    return element("div", *children, class_="columns")


def figures(values: Mapping[str, object]) -> Html:
    """Headline figures, by name."""
    pairs = (element("div", element("dt", name), element("dd", _text(v))) for name, v in values.items())
    return element("dl", *pairs, class_="figures")


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    """Numbers are set to the right, with thousands marked and floats to three digits."""
    body = list(rows)
    kinds = [
        "number" if any(isinstance(row[column], int | float) for row in body) else "text"
        for column in range(len(headers))
    ]

    def line(tag: str, cells: Sequence[object]) -> Html:
        return element("tr", *(element(tag, _text(c), class_=k) for c, k in zip(cells, kinds, strict=True)))

    parts = element("thead", line("th", headers)), element("tbody", *(line("td", row) for row in body))
    return element("div", element("table", *parts), class_="scroll", tabindex="0")


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else value if isinstance(value, str) else str(value)


def chart(caption: str, traces: Sequence[Mapping[str, Any]], **layout: Any) -> Html:
    """Traces and layout are plotly's, as plain dicts, which may hold NumPy arrays.

    Every string is shown as text, except those under `hovertemplate`: put users' text in `text`.
    """
    figure = data({"traces": traces, "layout": layout}, class_="figure")
    return element("figure", element("div", figure, class_="chart"), element("figcaption", caption))


def data(value: object, **attributes: str) -> Html:
    """JSON for the page's scripts."""
    encoded = msgspec.json.encode(value, enc_hook=lambda array: array.tolist()).decode()
    return element("script", Html(encoded.replace("<", "\\u003c")), type="application/json", **attributes)


def document(title: str, *children: str) -> str:
    """A whole page: the title, and the components below it."""
    main = element("main", element("h1", title), *children)
    return self_contained(title, main, ["page.css"], ["plotly.js", "charts.js"])


def self_contained(title: str, body: Html, styles: Sequence[str], scripts: Sequence[str]) -> str:
    """`styles` and `scripts` name assets, which are copied in."""
    sheets, sources = (
        [Html(ASSETS[name].read_text("utf-8")) for name in names] for names in (styles, scripts)
    )
    rules = policy(" ".join(map(_digest, sources)))
    head = f'<meta http-equiv="Content-Security-Policy" content="{rules}">{element("style", *sheets)}'
    return _shell(title, head, body, *(element("script", source) for source in sources))


def linked(title: str, body: Html, styles: Sequence[str], scripts: Sequence[str]) -> str:
    """The same for a server. Addresses are relative, so that a proxy can serve it under any path."""
    head = "".join(f'<link rel="stylesheet" href="static/{name}">' for name in styles)
    return _shell(title, head, body, *(element("script", src=f"static/{name}") for name in scripts))


def _shell(title: str, head: str, *body: Html) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'{head}{element("title", title)}<link rel="icon" href="{ICON}"></head>'
        f"{element('body', *body)}</html>\n"
    )


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
