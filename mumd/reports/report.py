"""The dashboard's views as one file, which carries the answers that they need."""

import itertools
from contextlib import suppress
from datetime import UTC, datetime

from mumd.errors import MumdError
from mumd.query.errors import Unknown
from mumd.query.reader import Profiles
from mumd.reports.dashboard import STYLES, frame, scripts_with
from mumd.reports.page import Html, data, self_contained
from mumd.state.models.storage import EVENTS_KEPT


def report(profiles: Profiles, users: int) -> str:
    """At most so many `users` get a page of their own."""
    status = profiles.status()
    if not status.posts.read:
        raise MumdError("There is nothing to report: no post has been read.")
    topics, groups = profiles.topics(merged=True), profiles.groups()
    audiences = {topic.id: profiles.audience(topic.id) for topic in topics if topic.merged_into is None}
    listed = [group.members for group in groups] + [[one.user for one in each] for each in audiences.values()]
    answers = {
        "made": datetime.now(UTC),
        "status": status,
        "topics": topics,
        "stories": profiles.stories(),
        "trending": profiles.trending(),
        "events": profiles.events(EVENTS_KEPT),
        "timeline": profiles.timeline(),
        "associations": profiles.associations(),
        "audiences": audiences,
        "groups": groups,
        "groupHistory": profiles.group_history(),
        "groupMap": profiles.group_map(),
        "users": _user_pages(profiles, listed, users),
    }
    body = Html(frame() + data(answers, id="answers"))
    return self_contained("mumd report", body, STYLES, ["plotly.js", *scripts_with("stored.js")])


def _user_pages(profiles: Profiles, listed: list[list[str]], count: int) -> list[dict[str, object]]:
    """Takes users from the lists in turn, so that each list's first users have pages."""
    busiest = [person.user for person in profiles.search(limit=count)]
    names = [name for rank in itertools.zip_longest(busiest, *listed) for name in rank if name is not None]
    found = {profile.user: profile for profile in profiles.get_many(names) if profile}
    pages: list[dict[str, object]] = []
    for user, profile in itertools.islice(found.items(), count):
        with suppress(Unknown):  # forgotten just now
            pages.append({"profile": profile, "similar": profiles.similar(user)})
    return pages
