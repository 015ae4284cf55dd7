"""The dashboard's views as one file, which carries the answers that they need."""

import gzip
import itertools
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from mumd.errors import MumdError
from mumd.query.errors import Unknown
from mumd.query.reader import Profiles
from mumd.query.replies import Association, Person
from mumd.query.stories.replies import Timeline
from mumd.reports.dashboard import STYLES, frame, scripts_with
from mumd.reports.page import Html, data, self_contained
from mumd.state.models.storage import EVENTS_KEPT

_DETAILED_STORIES = 100  # the largest, and those trending, have their authors and examples
_PAIRS = 10  # for each topic
_TIMELINE_POINTS = 250_000  # a finer timeline is left out
_ROUNDING = msgspec.json.Decoder(float_hook=lambda text: round(float(text), 2))


def report(profiles: Profiles, users: int) -> str:
    """At most so many `users` get a page of their own."""
    status = profiles.status()
    if not status.posts.read:
        raise MumdError("There is nothing to report: no post has been read.")
    topics, groups, stories = profiles.topics(merged=True), profiles.groups(), profiles.stories()
    ids, trends = [topic.id for topic in topics if topic.merged_into is None], profiles.trending()
    audiences = {id: profiles.audience(id) for id in ids}
    listed = [[one.user for one in group.typical] for group in groups]
    listed += [[one.user for one in audience] for audience in audiences.values()]
    detailed = list(
        {*(s.id for s in stories[:_DETAILED_STORIES]), *(t.id for t in trends if t.kind == "story")}
    )
    answers = {
        "made": datetime.now(UTC),
        "status": status,
        "topics": topics,
        "topicPages": {id: profiles.topic(id) for id in ids},
        "themes": profiles.themes(),
        "stories": stories,
        "storyPages": list(map(profiles.story, detailed)),
        "trending": trends,
        "events": profiles.events(EVENTS_KEPT),
        "timelines": _packed(_timelines(profiles, [story.id for story in stories])),
        "associations": _strongest(profiles.associations()),
        "audiences": audiences,
        "groups": groups,
        "groupHistory": profiles.group_history(),
        "groupMap": profiles.group_map(),
        "users": _user_pages(profiles, listed, users),
    }
    body = Html(frame() + data(answers, id="answers"))
    return self_contained("mumd report", body, STYLES, scripts_with("stored.js"))


def _packed(value: object) -> bytes:
    """JSON with short numbers, gzipped: labels repeat so often that this takes a tenth of the room."""
    rounded = _ROUNDING.decode(msgspec.json.encode(value))
    return gzip.compress(msgspec.json.encode(rounded), compresslevel=5, mtime=0)


def _timelines(profiles: Profiles, stories: list[int]) -> list[Timeline]:
    """By each unit that the pages offer, and by a finer one if the stream is short. Finest first."""
    timelines: list[Timeline] = []
    for by in dict.fromkeys(("month", "week", "day", profiles.timeline("topic").by)):
        timeline = profiles.timeline("topic", by=by)
        timeline.series.extend(profiles.timeline("story", stories, by).series if stories else [])
        if not timelines or sum(len(series.times) for series in timeline.series) <= _TIMELINE_POINTS:
            timelines.append(timeline)
    return sorted(timelines, key=lambda timeline: timeline.period)


def _strongest(pairs: list[Association]) -> list[Association]:
    """Those that are among the first for either of their topics."""
    seen: Counter[int] = Counter()
    kept = []
    for pair in pairs:
        seen.update((pair.topic, pair.other))
        kept += [pair] * (min(seen[pair.topic], seen[pair.other]) <= _PAIRS)
    return kept


def _user_pages(profiles: Profiles, listed: list[list[str]], count: int) -> list[dict[str, object]]:
    """Takes users from the lists in turn, so that each list's first users have pages."""
    busiest = [person.user for person in profiles.search(limit=count)]
    ids = dict.fromkeys(
        id for rank in itertools.zip_longest(busiest, *listed) for id in rank if id is not None
    )
    pages: list[dict[str, object]] = []
    for profile in filter(None, profiles.get_many(list(ids)[:count])):
        with suppress(Unknown):  # forgotten just now
            page = {
                "profile": profile,
                "history": profiles.history(profile.user),
                "similar": profiles.similar(profile.user),
            }
            person = {name: getattr(profile, name) for name in Person.__struct_fields__}
            pages.append(person | {"page": _packed(page)})
    return pages
