"""mumd profile, and mumd history"""

from typing import Annotated

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import day, plural, print_json, print_line, print_table
from mumd.cli.reading import Since, Until, reading, warn_of_short_history
from mumd.errors import MumdError
from mumd.query.periods import Unit
from mumd.query.replies import Profile, TopicShare
from mumd.settings.state import StateSettings

_SHOWN = 12
_THEMES_SHOWN = 5
_BAR = 12  # characters for the largest share
_THIN_MARGIN = 15  # percentage points, beyond which a profile carries a warning


def _lately(topic: TopicShare) -> str:
    return topic.recent_label if round(topic.recent, 1) and topic.recent_label != topic.label else ""


def print_profile(profile: Profile, limit: int = _SHOWN, is_period: bool = False) -> None:
    facts = [plural(profile.posts, "post") + " in this period" * is_period]
    facts += [f"latest on {day(profile.latest)}"] * (profile.latest is not None)
    facts += [f"in group {profile.group}"] * (profile.group is not None)
    name = f"@{profile.handle} ({profile.user})" if profile.handle else profile.user
    print_line(f"{name}: {', '.join(facts)}")
    if not profile.topics:
        return
    if profile.margin > _THIN_MARGIN:
        print_line(f"So few posts say little: any share may be off by {profile.margin:.0f} points.")
    print_line("Themes: " + "; ".join(f"{t.share:.0f}% {t.name}" for t in profile.themes[:_THEMES_SHOWN]))
    subjects, chatter = ([t for t in profile.topics if t.subject == wanted] for wanted in (True, False))
    rows: list[list[object]] = [
        [str(t.id), t.label, t.share, "█" * round(_BAR * t.share / subjects[0].share), t.recent, _lately(t)]
        for t in subjects[:limit]
    ]
    for label, rest in ((f"{len(subjects[limit:])} more", subjects[limit:]), ("chatter", chatter)):
        rows += [["", label, sum(t.share for t in rest), "", sum(t.recent for t in rest), ""]] * bool(rest)
    headers = ["id", "topic", "%" if is_period else "lifetime %", "", "recent %", "recently about"]
    width = 4 if is_period or not profile.latest else 6 if any(row[-1] for row in rows) else 5
    print_table(headers[:width], (row[:width] for row in rows))


@app.command()
@with_settings
def profile(
    users: Annotated[list[str], typer.Argument(metavar="USER...", help="An id or a handle.")],
    state: StateSettings,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """A user's topics, lifetime and recent, or in any period. With --json, one line for each user."""
    is_period = since is not None or until is not None
    with reading(state) as profiles:
        found = profiles.get_many(users, since, until)
        unknown = [user for user, one in zip(users, found, strict=True) if one is None]
        waiting = profiles.status().posts.waiting if unknown else 0
        if is_period:
            warn_of_short_history(profiles, since)
    for one in filter(None, found):
        print_json(one) if as_json else print_profile(one, limit or _SHOWN, is_period)
    if unknown:
        because = f": {waiting:,} posts are still waiting for a model" if waiting else ""
        raise MumdError(f"There is no profile of {', '.join(unknown)}{because}.")


@app.command()
@with_settings
def history(
    user: Annotated[str, typer.Argument(help="An id or a handle.")],
    state: StateSettings,
    by: Annotated[Unit | None, typer.Option(help="By default, one that suits the user's posts.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=1, help="Show so many topics for each period.")] = 3,
    as_json: AsJson = False,
) -> None:
    """A user's largest interests period by period, each in that period's own words."""
    with reading(state) as profiles:
        found = profiles.history(user, by, since, until)
        warn_of_short_history(profiles, since)
    if as_json:
        return print_json(found)
    if not found.periods:
        return print_line("No post with a date is kept for this user and period.")
    rows = []
    for period in found.periods:
        leading = [f"{t.share:.0f}% {t.label} ({t.id})" for t in period.topics if t.subject][:limit]
        rows.append([day(period.start), period.posts, "; ".join(leading) or "only chatter"])
    return print_table([f"{found.by} from", "posts", "largest topics"], rows)
