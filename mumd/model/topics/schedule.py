"""Decides when the topics learn, and when the embedding is retrained.

Both happen at fixed counts of posts, and the schedule is committed with every batch, so a restart
retrains where an undisturbed run would have.
"""

from msgspec import Struct

from mumd.settings.model import ModelSettings

# The gaps, in posts, widen with the stream: a young model learns often, an old one cheaply.
SHORTEST_STEP, LONGEST_STEP = 200, 18_000
SHORTEST_GAP, LONGEST_GAP = 1_000, 100_000  # between chances to retrain; bounds its share of the CPU
YOUNG_RATIO, MATURE_TEXTS = 5, 4_000  # finding topics anew costs ids, so it must be rare and soon over
SLOW_SECONDS = 7 * 86_400  # between trainings; on so slow a stream, a late swap delays births by weeks
UNKNOWN_RISE = 0.005  # in the share of tokens without a vector, over what a steady stream would bring


class Schedule(Struct):
    taught_at: int  # posts at the last mini-batch,
    trained_at: int  # at the last training,
    looked_at: int  # and at the last chance to retrain
    founded_on: int  # the texts in which the topics were last found afresh
    expected_unknown: float
    posts: int = 0
    tokens: int = 0  # since the last chance
    unknown: int = 0
    trained_time: float | None = None
    drift: str | None = None
    due: str | None = None  # why to retrain now

    def step_due(self, arriving: int) -> bool:
        gap = min(max(self.taught_at // 6, SHORTEST_STEP), LONGEST_STEP)
        return self.posts + arriving - self.taught_at >= gap

    def is_young(self, texts: int) -> bool:
        """Whether the topics came from so little text that they should be found anew in this much."""
        return self.founded_on < min(texts // YOUNG_RATIO, MATURE_TEXTS)

    def swap_delay(self, now: float | None) -> int:
        """The posts that a replay scores while the trainer works. A young model cannot afford to be late."""
        is_slow = now is not None and self.trained_time is not None and now - self.trained_time > SLOW_SECONDS
        return 0 if is_slow else min(max(self.posts - LONGEST_GAP, 0) // 8, LONGEST_GAP // 2)

    def count(
        self, posts: int, tokens: int, unknown: int, now: float | None, settings: ModelSettings
    ) -> None:
        self.posts += posts
        if self.posts > self.looked_at:  # the warm-up's own posts have no unknown words
            self.tokens += tokens
            self.unknown += unknown
        if self.trained_time is None or self.posts <= self.trained_at:
            self.trained_time = now
        self.due = self.due or self._period(now, settings) or self._look()

    def restart(self, now: float | None) -> None:
        """After a retraining, whatever came of it."""
        self.trained_at, self.looked_at = self.posts, self._on_time(self.looked_at)
        self.tokens = self.unknown = 0
        self.trained_time, self.drift, self.due = now, None, None

    @property
    def _gap(self) -> int:
        return min(max(self.looked_at, SHORTEST_GAP), LONGEST_GAP)

    def _on_time(self, planned: int) -> int:
        """A batch overshoots the plan. If that counted, the delay would double with every gap."""
        return max(planned, self.posts - self._gap // 2)

    def _period(self, now: float | None, settings: ModelSettings) -> str | None:
        posts = self.posts - self.trained_at
        if posts >= settings.retrain_every:
            return f"{settings.retrain_every:,} posts have passed"
        hours = 0.0 if now is None or self.trained_time is None else (now - self.trained_time) / 3600
        if settings.retrain_hours and hours >= settings.retrain_hours and posts >= SHORTEST_GAP:
            return f"{settings.retrain_hours:g} hours have passed"
        return None

    def _look(self) -> str | None:
        if self.posts < self.looked_at + self._gap:
            return None
        unknown = self.unknown / max(self.tokens, 1)
        self.looked_at, self.tokens, self.unknown = self._on_time(self.looked_at + self._gap), 0, 0
        if unknown > self.expected_unknown + UNKNOWN_RISE:
            return f"{unknown:.1%} of words are unknown"
        if self.trained_at < LONGEST_GAP // 2:
            return "there is twice as much text to learn from"
        return self.drift
