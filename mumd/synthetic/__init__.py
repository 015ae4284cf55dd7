"""A generated stream, for the demo and the tests. None of its posts or users is real."""

import random
import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib import resources
from itertools import accumulate

import polars as pl

START = datetime(2025, 3, 1, tzinfo=UTC)
DAYS = 90
_STRAY_INTEREST = 0.02  # in each subject outside a user's circle
_HASHTAG_SHARE = 0.3


@dataclass
class _Subject:
    who: str
    did: str
    things: str
    tags: str
    begins: float = 0.0
    lasts: float = 1.0
    height: float = 0.0

    def __post_init__(self) -> None:
        self._who, self._did, self._things = (
            words.split(", ") for words in (self.who, self.did, self.things)
        )
        self._odds = list(accumulate(1 / (rank + 3) for rank in range(len(self._things))))

    def is_current(self, progress: float) -> bool:
        return self.begins <= progress < self.begins + self.lasts

    def post(self, frame: str, dice: random.Random) -> str:
        things: dict[str, None] = {}
        while len(things) < 3:
            things[dice.choices(self._things, cum_weights=self._odds)[0]] = None
        slots = dict(zip("abc", things, strict=True))
        text = frame.format(who=dice.choice(self._who), did=dice.choice(self._did), **slots)
        tag = f" {dice.choice(self.tags.split())}" if dice.random() < _HASHTAG_SHARE else ""
        return text[0].upper() + text[1:] + tag


def stream(posts: int, seed: int = 0, users: int = 600) -> pl.DataFrame:
    """Columns id, user, time and text. Users are named after their circle; low numbers post the most."""
    world = tomllib.loads(resources.files(__name__).joinpath("world.toml").read_text(encoding="utf-8"))
    subjects = {name: _Subject(**facts) for name, facts in world["subjects"].items()}
    stories = [_Subject(**facts) for facts in world["stories"].values()]
    dice, circles, lasting = random.Random(seed), list(world["circles"].items()), list(subjects.values())
    people = []
    for number in range(users):
        circle, favourites = circles[number % len(circles)]
        likings = (dice.uniform(0.3, 1) if name in favourites else _STRAY_INTEREST for name in subjects)
        people.append((f"{circle}_{number // len(circles) + 1}", list(accumulate(likings))))
    authors = dice.choices(people, [(rank + 20) ** -0.8 for rank in range(users)], k=posts)
    rows = []
    for index, (user, interests) in enumerate(authors):
        progress = index / posts
        subject = next((s for s in stories if s.is_current(progress) and dice.random() < s.height), None)
        while subject is None or not subject.is_current(progress):
            subject = dice.choices(lasting, cum_weights=interests)[0]
        text = subject.post("".join(map(dice.choice, world["grammar"])), dice)
        time = START + timedelta(seconds=int(progress * DAYS * 86_400))
        rows.append((str((seed + 1) * 10**10 + index), user, f"{time:%Y-%m-%dT%H:%M:%SZ}", text))
    return pl.DataFrame(rows, dict.fromkeys(["id", "user", "time", "text"], pl.String), orient="row")
