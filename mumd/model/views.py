"""What the model says of itself. These are stored as JSON, so readers need no model code.

Times are seconds since 1970 by the posts' own clock, and None on a stream without dates.
"""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct


class Topic(Struct, frozen=True):
    """An entry in the registry. Its id is never reused, and the entry is never removed."""

    id: int
    label: str  # describes all the posts that were credited to it
    words: list[str]
    state: Literal["active", "dormant", "merged"] = "active"
    merged_into: int | None = None  # the survivor, which may itself have merged since
    parent: int | None = None  # the topic that it split or drifted from
    born: float | None = None
    recent: float = 0.0  # its percentage of the latest posts
    recent_label: str = ""  # describes its latest posts; empty until it has some
    recent_words: list[str] = []
    subject: bool = True  # False for chatter: posts that share a style or a ritual, and no subject
    seeds: list[str] = []  # the codebook's words, if they founded it
    theme: str = "other"
    posts: int = 0  # about how many its label describes


def survivor_of(topic: int, registry: Mapping[int, Topic]) -> int:
    """The topic that it counts towards, after any merges."""
    while (successor := registry[topic].merged_into) is not None:
        topic = successor
    return topic


class Group(Struct, frozen=True):
    id: int
    topics: list[int]  # those with a subject that set it apart, most distinctive first
    share: float  # its percentage of the sampled users
    members: list[str]  # the most typical
    centre: dict[int, float]  # square roots of shares, by topic id


class Regrouping(Struct, frozen=True):
    """One fit of the groups, against the one before it."""

    time: float | None
    sizes: dict[int, int]  # sampled users, by group
    flows: list[tuple[int, int, int]]  # from a group, to another, so many users


class Event(Struct, frozen=True, omit_defaults=True):
    # birth, merge, dormancy, waking, drift, trending, swap, swap_refused, retraining_failed, restore
    kind: str
    detail: str  # one sentence
    topic: int | None = None
    story: int | None = None
    time: float | None = None
