"""mumd topics, mumd topics rename, and mumd topic"""

from typing import Annotated, get_args

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import day, plural, print_json, print_line, print_table
from mumd.cli.people import print_people
from mumd.cli.reading import reading
from mumd.cli.stories import print_examples
from mumd.errors import MumdError
from mumd.query.periods import Unit
from mumd.query.replies import TopicDetail, TopicSummary
from mumd.settings.state import StateSettings


@app.command()
@with_settings
def topics(
    state: StateSettings,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[WORD] | rename ID NAME", help="Only the topics with this in their labels or words."
        ),
    ] = None,
    merged: Annotated[bool, typer.Option("--all", help="Also list topics that merged into another.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The lasting topics, largest first, and chatter last.

    `mumd topics rename ID NAME` gives a topic a name that lasts. An empty name brings back its label.
    """
    if words and words[0] == "rename":
        return _rename(state, words[1:])
    with reading(state) as profiles:
        found = profiles.topics(merged, " ".join(words or ()))[:limit]
    if as_json:
        return print_json(found)
    if not found:
        return print_line("No topic was found.")
    return print_table(
        ["id", "label", "all %", "recent %", "recently about", "theme", "state"],
        (
            [str(t.id), t.label, t.share, t.recent, t.recent_label if t.recent else "", t.theme, _state(t)]
            for t in found
        ),
    )


def _state(topic: TopicSummary) -> str:
    if topic.merged_into is not None:
        return f"merged into {topic.merged_into}"
    return topic.state if topic.subject else f"{topic.state} chatter"


def _rename(state: StateSettings, arguments: list[str]) -> None:
    from mumd.state.models.topic_names import rename_topic

    if len(arguments) != 2 or not arguments[0].isdecimal():
        raise MumdError('Give a topic\'s id and its name: mumd topics rename 12 "Space flight".')
    with reading(state) as profiles:
        name = rename_topic(profiles.lookup.store, int(arguments[0]), arguments[1])
    print_line(f"Topic {arguments[0]} is now called {name}.")


@app.command()
@with_settings
def topic(
    id: Annotated[int, typer.Argument(metavar="ID", help="From `mumd topics`.")],
    state: StateSettings,
    by: Annotated[Unit | None, typer.Option(help="The length of a period.")] = None,
    as_json: AsJson = False,
) -> None:
    """One topic: its label period by period, lineage, example posts and leading authors."""
    with reading(state) as profiles:
        found = profiles.topic(id, by)
    print_json(found) if as_json else _print_topic(found)


def _print_topic(topic: TopicDetail) -> None:
    print_line(f"Topic {topic.id} ({_state(topic)}): {topic.label}")
    facts = {
        "Words": ", ".join(topic.words),
        "Theme": topic.theme,
        "Size": topic.posts and f"{plural(round(topic.posts), 'post')}, {topic.share:.1f}% of all",
        "Recently": topic.recent and f"{topic.recent:.1f}% of posts, about {topic.recent_label}",
        "Born": day(topic.born) + f" of topic {topic.parent}" * (topic.parent is not None),
        "Gave rise to": ", ".join(map(str, topic.children)),
        "Took in": ", ".join(map(str, topic.absorbed)),
    }
    for name, fact in facts.items():
        if fact:
            print_line(f"{name}: {fact}")
    if topic.periods:
        print_line()
        is_short = topic.by not in get_args(Unit)
        rows = (
            [f"{p.start:%Y-%m-%d %H:%M}" if is_short else day(p.start), p.posts, p.label]
            for p in topic.periods
        )
        print_table([f"{topic.by} from", "posts", "label"], rows)
    if topic.top_authors:
        print_line()
        print_people(
            topic.top_authors, "", {"posts on it": [round(a.topic_posts) for a in topic.top_authors]}
        )
    print_examples(topic.examples)
