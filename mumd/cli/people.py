"""Commands that list users: similar, audience, users and members."""

from collections.abc import Sequence
from typing import Annotated

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import day, print_json, print_line, print_table
from mumd.cli.reading import reading
from mumd.query.replies import AUDIENCE_MIN_POSTS, USERS_LISTED, Listing, MemberOrder, Person, UserOrder
from mumd.settings.state import StateSettings

_MEMBERS_SHOWN = 50

MinPosts = Annotated[int, typer.Option(min=1, max=2**31, help="Leave out users with fewer posts.")]
ActiveDays = Annotated[
    float | None,
    typer.Option(metavar="N", help="Only users who posted within so many days of the stream's own time."),
]
Offset = Annotated[int, typer.Option(min=0, max=2**40, help="Skip so many first.")]


def print_people(people: Sequence[Person], if_none: str, columns: dict[str, list[object]]) -> None:
    if not people:
        return print_line(if_none)
    if any(person.handle for person in people):
        columns = columns | {"id": [person.user for person in people]}
    rows = (
        [p.handle or p.user, p.posts, day(p.latest), None if p.group is None else str(p.group), *own]
        for p, *own in zip(people, *columns.values(), strict=True)
    )
    return print_table(["user", "all posts", "latest", "group", *columns], rows)


def _print_listing(people: Listing[Person], offset: int, if_none: str) -> None:
    print_people(people, f"There are only {people.total:,}." if people.total else if_none, {})
    if 0 < len(people) < people.total:
        print_line(
            f"{offset + 1:,} to {offset + len(people):,} of {people.total:,}: see --limit and --offset."
        )


@app.command()
@with_settings
def similar(
    user: Annotated[str, typer.Argument(help="An id or a handle.")],
    state: StateSettings,
    min_posts: MinPosts = 1,
    active_days: ActiveDays = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The users whose interests are most like this user's."""
    with reading(state) as profiles:
        found = profiles.similar(user, limit or USERS_LISTED, min_posts, active_days)
    if as_json:
        return print_json(found)
    similarities: list[object] = [f"{one.similarity:.3f}" for one in found]
    return print_people(found, "No such user shares a topic with this one.", {"similarity": similarities})


@app.command()
@with_settings
def audience(
    topic: Annotated[int, typer.Argument(help="An id from `mumd topics`.")],
    state: StateSettings,
    min_posts: MinPosts = AUDIENCE_MIN_POSTS,
    active_days: ActiveDays = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The users who give most of their posts to a topic."""
    with reading(state) as profiles:
        found = profiles.audience(topic, limit or USERS_LISTED, min_posts, active_days)
    if as_json:
        return print_json(found)
    who = "Nobody" if active_days is None else "No recently active user"
    return print_people(
        found,
        f"{who} with {min_posts} posts or more has written on this topic: see --min-posts.",
        {
            "posts on it": [round(one.topic_posts) for one in found],
            "lifetime %": [one.share for one in found],
            "recent %": [one.recent for one in found],
            "score": [one.score for one in found],
        },
    )


@app.command()
@with_settings
def users(
    state: StateSettings,
    text: Annotated[str, typer.Argument(help="Any part of a name or id.")] = "",
    sort: Annotated[
        UserOrder, typer.Option(help="By match, names that start with the text come first, then by posts.")
    ] = "match",
    limit: Limit = None,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """Find users by any part of their name or id."""
    with reading(state) as profiles:
        found = profiles.search(text, limit or USERS_LISTED, offset, sort)
    return print_json(found) if as_json else _print_listing(found, offset, "No user was found.")


@app.command()
@with_settings
def members(
    group: Annotated[int, typer.Argument(help="An id from `mumd groups`.")],
    state: StateSettings,
    sort: MemberOrder = "posts",
    limit: Limit = None,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """The users of a group. With --json, all of them unless --limit is given."""
    with reading(state) as profiles:
        found = profiles.members(group, limit or (None if as_json else _MEMBERS_SHOWN), offset, sort)
    return print_json(found) if as_json else _print_listing(found, offset, "The group has no members now.")
