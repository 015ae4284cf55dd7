"""What the model says of a story. Its size, dates and authors are counted in the commit instead."""

from dataclasses import dataclass, field

from msgspec import Struct


class Story(Struct, frozen=True, omit_defaults=True, gc=False):
    words: list[str] = []  # the most telling first
    topics: list[int] = []  # those of its posts, commonest first
    rise: float = 0.0  # the highest that it reached
    trended: bool = False


@dataclass
class StoryChanges:
    stories: dict[int, Story] = field(default_factory=dict)  # by id
    merges: list[tuple[int, int]] = field(default_factory=list)  # a story, and the one that it joined
