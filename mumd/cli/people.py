"""Commands that find users: similar, audience and users."""

from collections.abc import Sequence
from typing import Annotated

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import print_json, print_line, print_table
from mumd.cli.reading import reading
from mumd.query.replies import AUDIENCE_MIN_POSTS, USERS_LISTED, Person
from mumd.settings.state import StateSettings

MinPosts = Annotated[int, typer.Option(min=1, max=2**31, help="Leave out users with fewer posts.")]


def _print_people(people: Sequence[Person], if_none: str, columns: dict[str, list[object]]) -> None:
    if not people:
        return print_line(if_none)
    rows = (
        [p.handle or p.user, p.posts, None if p.group is None else str(p.group), *own]
        for p, *own in zip(people, *columns.values(), strict=True)
    )
    return print_table(["user", "posts", "group", *columns], rows)


@app.command()
@with_settings
def similar(
    user: Annotated[str, typer.Argument(help="An id or a handle.")],
    state: StateSettings,
    min_posts: MinPosts = 1,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The users whose interests are most like this user's."""
    with reading(state) as profiles:
        found = profiles.similar(user, limit or USERS_LISTED, min_posts)
    if as_json:
        return print_json(found)
    likeness: list[object] = [f"{one.similarity:.3f}" for one in found]
    return _print_people(found, "Nobody shares a topic with this user.", {"similarity": likeness})


@app.command()
@with_settings
def audience(
    topic: Annotated[int, typer.Argument(help="An id from `mumd topics`.")],
    state: StateSettings,
    min_posts: MinPosts = AUDIENCE_MIN_POSTS,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The users who give most of their posts to a topic."""
    with reading(state) as profiles:
        found = profiles.audience(topic, limit or USERS_LISTED, min_posts)
    if as_json:
        return print_json(found)
    return _print_people(
        found,
        f"Nobody with {min_posts} posts or more has written on this topic: see --min-posts.",
        {
            "lifetime %": [one.share for one in found],
            "recent %": [one.recent for one in found],
            "score": [one.score for one in found],
        },
    )


@app.command()
@with_settings
def users(
    state: StateSettings,
    prefix: Annotated[str, typer.Argument(help="The start of a name.")] = "",
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Find users by name, those with most posts first."""
    with reading(state) as profiles:
        found = profiles.search(prefix, limit or USERS_LISTED)
    return print_json(found) if as_json else _print_people(found, "No user was found.", {})
