"""What a running worker reports of itself."""

from msgspec import Struct


class Worker(Struct, frozen=True):
    id: str
    learner: bool
    posts_per_s: float
    lag: int | None
    time: float  # of this report, in seconds since 1970
