"""Decides when the embedding is retrained.

It looks only at fixed post counts, and all that it knows is committed with every batch, so a restart
retrains where an undisturbed run would have.
"""

from msgspec import Struct

from mumd.settings.model import ModelSettings

SHORTEST_GAP = 1_000  # posts between looks; the gap doubles as the stream grows,
LONGEST_GAP = 100_000  # up to this, which bounds retraining's share of the CPU
UNKNOWN_RISE = 0.005  # in the share of tokens without a vector, since the last training


class Schedule(Struct):
    trained_at: int  # posts
    looked_at: int
    expected_unknown: float  # the share of tokens without a vector, when last trained
    posts: int = 0
    tokens: int = 0  # since the last look
    unknown: int = 0
    trained_time: float | None = None
    drift: str | None = None
    due: str | None = None

    def count(
        self, posts: int, tokens: int, unknown: int, now: float | None, settings: ModelSettings
    ) -> None:
        self.posts += posts
        self.tokens += tokens
        self.unknown += unknown
        if self.trained_time is None:
            self.trained_time = now
        self.due = self.due or self._period(now, settings) or self._look()

    def restart(self, expected_unknown: float, now: float | None) -> None:
        """After a retraining, whatever came of it."""
        self.trained_at = self.looked_at = self.posts
        self.expected_unknown, self.trained_time = expected_unknown, now
        self.tokens = self.unknown = 0
        self.drift = self.due = None

    def _period(self, now: float | None, settings: ModelSettings) -> str | None:
        posts = self.posts - self.trained_at
        if posts >= settings.retrain_every:
            return f"{settings.retrain_every:,} posts have passed"
        hours = 0.0 if now is None or self.trained_time is None else (now - self.trained_time) / 3600
        if settings.retrain_hours and hours >= settings.retrain_hours and posts >= SHORTEST_GAP:
            return f"{settings.retrain_hours:g} hours have passed"
        return None

    def _look(self) -> str | None:
        if self.posts - self.looked_at < min(max(self.looked_at, SHORTEST_GAP), LONGEST_GAP):
            return None
        unknown = self.unknown / max(self.tokens, 1)
        self.looked_at, self.tokens, self.unknown = self.posts, 0, 0
        if unknown > self.expected_unknown + UNKNOWN_RISE:
            return f"{unknown:.1%} of words are unknown"
        if self.trained_at < LONGEST_GAP:
            return "there is twice as much text to learn from"
        return self.drift
