"""Decides when the topics learn, and when the embedding is retrained.

Both go by counts of posts and words, and the schedule is committed with every batch, so a restart retrains
where an undisturbed run would have.
"""

from msgspec import Struct

from mumd.settings.model import ModelSettings


class ScheduleParameters:
    # Posts between steps of EM: a sixth of the stream. A young model learns often, an old one cheaply.
    shortest_step, longest_step = 200, 18_000
    shortest_gap = 1_000  # posts between retrainings
    # A retraining pays once this many more tokens were unknown than a steady stream would bring,
    unknown_tokens = 40_000
    unknown_share = 0.03  # or, for a small model, this share of the tokens that it was trained on.
    most_waiting = 15_000  # posts: enough to find the topics of a new language,
    waiting_share = 1 / 8  # or, early on, this share of the posts before the last training
    full_sample = 50_000  # posts; a model trained on fewer is retrained each time the stream doubles
    drift_gap = 200_000  # posts since the last training, before a drift alarm brings on another
    young_ratio, mature_texts = 5, 4_000  # finding topics anew costs ids, so it must be rare and soon over
    # A replay goes on while the trainer works, for an eighth of the posts beyond `delay_after`.
    delay_after, longest_delay = 100_000, 50_000
    slow_seconds = 7 * 86_400  # between trainings; on so slow a stream, a late swap delays births by weeks


_P = ScheduleParameters


class Schedule(Struct, rename={"stepped_at": "taught_at"}):
    stepped_at: int  # posts at the last step of EM,
    trained_at: int  # and at the last training
    founded_on: int  # the texts in which the topics were last found afresh
    expected_unknown: float  # the share of tokens
    trained_tokens: int = 1_000_000
    posts: int = 0
    surplus: float = 0  # unknown tokens beyond those expected, since the last training
    waiting: int = 0  # posts, since then
    trained_time: float | None = None
    drift: str | None = None
    due: str | None = None  # why to retrain now

    def step_due(self, arriving: int) -> bool:
        gap = min(max(self.stepped_at // 6, _P.shortest_step), _P.longest_step)
        return self.posts + arriving - self.stepped_at >= gap

    def is_young(self, texts: int) -> bool:
        """Whether the topics came from so little text that they should be found anew in this much."""
        return self.founded_on < min(texts // _P.young_ratio, _P.mature_texts)

    def swap_delay(self, now: float | None) -> int:
        """The posts that a replay scores while the trainer works. It stops for a flood of waiting posts."""
        is_slow = (
            now is not None and self.trained_time is not None and now - self.trained_time > _P.slow_seconds
        )
        if is_slow or 20 * self.waiting > self.posts - self.trained_at:
            return 0
        return min(max(self.posts - _P.delay_after, 0) // 8, _P.longest_delay)

    def count(self, posts: int, tokens: int, unknown: int, waiting: int, now: float | None) -> None:
        self.posts += posts
        self.waiting += waiting
        if self.posts > self.trained_at:  # the warm-up's own posts were trained on
            self.surplus = max(self.surplus + unknown - self.expected_unknown * tokens, 0)
        if self.trained_time is None or self.posts <= self.trained_at:
            self.trained_time = now

    def check(self, now: float | None, settings: ModelSettings) -> None:
        self.due = self.due or self._reason(now, settings)

    def restart(self, now: float | None) -> None:
        """After a retraining, whatever came of it."""
        self.trained_at, self.surplus, self.waiting = self.posts, 0, 0
        self.trained_time, self.drift, self.due = now, None, None

    def _reason(self, now: float | None, settings: ModelSettings) -> str | None:
        posts = self.posts - self.trained_at
        hours = 0.0 if now is None or self.trained_time is None else (now - self.trained_time) / 3600
        if posts >= settings.retrain_every:
            return f"{settings.retrain_every:,} posts have passed"
        if posts < _P.shortest_gap:
            return None
        if settings.retrain_hours and hours >= settings.retrain_hours:
            return f"{settings.retrain_hours:g} hours have passed"
        if self.waiting >= min(_P.most_waiting, _P.waiting_share * self.trained_at):
            return f"{self.waiting:,} posts of unknown words are waiting"
        if self.surplus >= min(_P.unknown_tokens, _P.unknown_share * self.trained_tokens):
            return f"{self.surplus:,.0f} more words than usual were unknown"
        if self.trained_at < min(_P.full_sample, posts + 1):
            return "there is twice as much text to learn from"
        return self.drift if posts >= _P.drift_gap else None
