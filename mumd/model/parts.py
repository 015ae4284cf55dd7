"""The form in which any piece of the model is saved or sent to another process."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from mumd.model.stories.views import StoryChanges
from mumd.model.views import Event, Topic


@dataclass(frozen=True)
class Part:
    """Numeric arrays plus JSON. It holds no post text, and shares no memory with a live model."""

    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass
class Publication:
    """What has changed in the model since the last commit."""

    parts: dict[str, Part] = field(default_factory=dict)
    register: list[Topic] = field(default_factory=list)
    views: dict[str, object] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    new_epoch: bool = False
    clock: float | None = None
    next_story: int = 0
    stories: StoryChanges = field(default_factory=StoryChanges)
