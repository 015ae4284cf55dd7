"""mumd topics, and mumd topics rename"""

from typing import Annotated

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import print_json, print_line, print_table
from mumd.cli.reading import reading
from mumd.errors import MumdError
from mumd.settings.state import StateSettings

topics_app = typer.Typer()
app.add_typer(topics_app, name="topics")


@topics_app.callback(invoke_without_command=True)
@with_settings
def topics(
    context: typer.Context,
    state: StateSettings,
    merged: Annotated[bool, typer.Option("--all", help="Also list topics that merged into another.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The lasting topics, largest first."""
    if context.invoked_subcommand:
        if any(context.params[name] for name in (*StateSettings.model_fields, "config")):
            raise MumdError(f"Give the options after `{context.invoked_subcommand}`.")
        return None
    with reading(state) as profiles:
        found = profiles.topics(merged)[:limit]
    if as_json:
        return print_json(found)
    return print_table(
        ["id", "label", "all %", "recent %", "state", "words"],
        (
            [
                str(topic.id),
                topic.label,
                topic.share,
                topic.recent,
                topic.state if topic.merged_into is None else f"merged into {topic.merged_into}",
                " ".join(topic.words[:8]),
            ]
            for topic in found
        ),
    )


@topics_app.command()
@with_settings
def rename(
    topic: Annotated[int, typer.Argument(metavar="ID")],
    name: Annotated[str, typer.Argument(help="An empty name brings back the automatic label.")],
    state: StateSettings,
) -> None:
    """Give a topic a name that lasts."""
    from mumd.state.models.topic_names import rename_topic
    from mumd.state.redis.client import Store

    with Store(state) as store:
        print_line(f"Topic {topic} is now called {rename_topic(store, topic, name)}.")
