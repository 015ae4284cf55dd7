"""mumd profile"""

from typing import Annotated

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import day, print_json, print_line, print_table
from mumd.cli.reading import reading
from mumd.errors import MumdError
from mumd.query.replies import Profile
from mumd.settings.state import StateSettings

_SHOWN = 12
_BAR = 20  # characters for the largest share


def print_profile(profile: Profile, limit: int = _SHOWN) -> None:
    facts = [f"{profile.posts:,} post{'s' * (profile.posts != 1)}"]
    facts += [f"latest on {day(profile.latest)}"] * (profile.latest is not None)
    facts += [f"in group {profile.group}"] * (profile.group is not None)
    name = f"@{profile.handle} ({profile.user})" if profile.handle else profile.user
    print_line(f"{name}: {', '.join(facts)}")
    shown, rest, largest = profile.topics[:limit], profile.topics[limit:], profile.topics[0].share
    rows: list[list[object]] = [
        [str(t.id), t.label, t.share, t.recent, "█" * round(_BAR * t.share / largest)] for t in shown
    ]
    if rest:
        rows.append(["", f"{len(rest)} more", sum(t.share for t in rest), sum(t.recent for t in rest), ""])
    print_table(["id", "topic", "lifetime %", "recent %", ""], rows)


@app.command()
@with_settings
def profile(
    users: Annotated[list[str], typer.Argument(metavar="USER...", help="An id or a handle.")],
    state: StateSettings,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """A user's topics, lifetime and recent. With --json, one line for each user."""
    with reading(state) as profiles:
        found = profiles.get_many(users)
        unknown = [user for user, one in zip(users, found, strict=True) if one is None]
        waiting = profiles.status().posts.waiting if unknown else 0
    for one in filter(None, found):
        print_json(one) if as_json else print_profile(one, limit or _SHOWN)
    if unknown:
        because = f": {waiting:,} posts are still waiting for the first model" if waiting else ""
        raise MumdError(f"There is no profile of {', '.join(unknown)}{because}.")
