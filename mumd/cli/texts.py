"""Commands about texts of one's own: classify and rank."""

import sys
from typing import Annotated

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import print_json, print_table
from mumd.cli.reading import reading
from mumd.errors import MumdError
from mumd.query.replies import TextTopic, TextTopics
from mumd.settings.state import StateSettings

Texts = Annotated[
    list[str], typer.Argument(metavar="TEXT...", help="Or - to read them from standard input, one a line.")
]


def _read(texts: list[str]) -> list[str]:
    if texts != ["-"]:
        return texts
    try:
        return [line.decode("utf-8-sig") for line in sys.stdin.buffer.read().splitlines()]
    except UnicodeDecodeError:
        raise MumdError("Standard input is not UTF-8: convert it, for example with iconv.") from None


def _described(topics: list[TextTopic]) -> str:
    return "; ".join(f"{t.share:.0f}% {t.label} ({t.id})" for t in topics) or "no known word"


def _verdict(text: TextTopics) -> str:
    if text.matches or not text.topics:
        return _described(text.topics)
    return f"none of these; nearest: {text.topics[0].label} ({text.topics[0].id})"


@app.command()
@with_settings
def classify(texts: Texts, state: StateSettings, as_json: AsJson = False) -> None:
    """The topics of any text. Nothing is learned or stored."""
    with reading(state) as profiles:
        found = profiles.classify(_read(texts))
    if as_json:
        return print_json(found)
    return print_table(
        ["text", "topics", "fit", "story"],
        (
            [one.text, _verdict(one), f"{one.fit:.2f}", None if one.story is None else str(one.story)]
            for one in found
        ),
    )


@app.command()
@with_settings
def rank(
    texts: Texts,
    state: StateSettings,
    user: Annotated[str | None, typer.Option(help="An id or a handle.")] = None,
    group: Annotated[int | None, typer.Option(help="An id from `mumd groups`.")] = None,
    recent: Annotated[bool, typer.Option("--recent", help="Go by the user's recent shares.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Order candidate texts by how well they suit a user or a group."""
    with reading(state) as profiles:
        found = profiles.rank(_read(texts), user=user, group=group, recent=recent)[:limit]
    if as_json:
        return print_json(found)
    return print_table(
        ["times the crowd", "share %", "text", "topics"],
        ([t.score, t.share, t.text, _described(t.topics)] for t in found),
    )
