"""The form in which any piece of the model is saved or sent to another process."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Part:
    """Numeric arrays plus JSON. It holds no post text, and shares no memory with a live model."""

    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
