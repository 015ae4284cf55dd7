"""The keys of stories, the timeline and example posts."""

import msgspec

from mumd.state.redis.keys import Key, Placement


def _joined_pages(pages: list[bytes | None]) -> bytes | None:
    from mumd.state.stories.tables import joined_pages  # it loads polars, which most commands do not need

    return joined_pages([page for page in pages if page])


def _author_of(_: bytes, example: bytes) -> bytes:
    return str(msgspec.msgpack.decode(example)[1]).encode()


STORIES = Key("stories", "hash")  # id -> JSON of its words and topics
STORY_MERGES = Key("story_merges", "list")  # pairs of ids, as int64
TRENDED_STORIES = Key("trended_stories", "set")
FORMAT_1_STORIES = Key("format_1_stories", "hash")  # id -> JSON of the figures that it was upgraded with
EXAMPLE_POSTS = Key("example_posts", "hash", Placement.BY_OWNER, owner=_author_of)
ACTIVITY_LOG = Key("activity_log", "list", Placement.ANY)

TOPIC_MINUTES = Key("topic_minutes", "hash", Placement.ANY, merge=_joined_pages)
TOPIC_HOURS = Key("topic_hours", "hash", Placement.ANY, merge=_joined_pages)
TOPIC_DAYS = Key("topic_days", "hash", Placement.ANY, merge=_joined_pages)
STORY_COUNTS = Key("story_counts", "hash", Placement.ANY, merge=_joined_pages)
STORY_TOTALS = Key("story_totals", "hash", Placement.ANY, merge=_joined_pages)
STORY_AUTHORS = Key("story_authors", "hash", Placement.ANY, merge=_joined_pages)
EXAMPLE_RANKS = Key("example_ranks", "hash", Placement.ANY, merge=_joined_pages)
