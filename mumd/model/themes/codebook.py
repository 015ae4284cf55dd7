"""A user's own themes, and the topics that belong to each."""

import tomllib
from collections.abc import Callable, Sequence
from typing import Annotated

import msgspec
import numpy as np

from mumd.arrays import Floats
from mumd.errors import MumdError
from mumd.model.views import Topic

OTHER = "other"  # the theme of whatever fits none
MOST_THEMES = 100
# The mean cosine of a topic's words to their nearest seeds. Unrelated topics of one style reach 0.28.
_LEAST_FIT = 0.3

Embed = Callable[[Sequence[str]], Floats]  # words × dimensions, of unit length; zero for an unknown word
_Text = Annotated[str, msgspec.Meta(pattern=r"\S", max_length=200)]


class CodebookEntry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    words: Annotated[list[_Text], msgspec.Meta(max_length=200)] = []
    topics: list[int] = []


Codebook = dict[str, CodebookEntry]  # by the theme's name


def parse_codebook(text: str) -> Codebook:
    """Raises ValueError, with the cause."""
    tables, codebook = tomllib.loads(text), {}
    if not 0 < len(tables) <= MOST_THEMES:
        raise ValueError(f"it has {len(tables)} themes, and must have 1 to {MOST_THEMES}")
    for name, table in tables.items():
        try:
            entry = codebook[msgspec.convert(name, _Text)] = msgspec.convert(table, CodebookEntry)
        except msgspec.ValidationError as error:
            raise ValueError(f"[{name[:200]}] needs words = [...] or topics = [...]: {error}") from None
        if name.casefold() == OTHER:
            raise ValueError(f"the name {OTHER} is kept for the topics that fit no theme")
        if not entry.words and not entry.topics:
            raise ValueError(f"[{name}] has neither words nor topics")
    return codebook


def check_topics(codebook: Codebook, registry: Sequence[Topic]) -> None:
    known, owners = {topic.id for topic in registry}, dict[int, str]()
    for name, entry in codebook.items():
        for topic in entry.topics:
            if topic not in known:
                raise MumdError(f"The theme {name} lists topic {topic}, but `mumd topics` has no such topic.")
            if owners.setdefault(topic, name) != name:
                raise MumdError(f"Topic {topic} is listed under both {owners[topic]} and {name}.")


def word_weights(count: int) -> Floats:
    """A topic's words come most telling first. The weights add up to 1."""
    weights: Floats = np.arange(1, count + 1) ** -0.5
    return weights / max(weights.sum(), 1)


def themes_by_codebook(codebook: Codebook, topics: Sequence[Topic], embed: Embed) -> dict[int, str]:
    """A topic goes by its own words and not by its mean, which also tells its style."""
    seeds = {name: embed(entry.words) for name, entry in codebook.items() if entry.words}
    themes = {}
    for topic in topics:
        if topic.words and seeds:
            words, weights = embed(topic.words), word_weights(len(topic.words))
            fits = {name: weights @ (words @ vectors.T).max(1) for name, vectors in seeds.items()}
            if fits[best := max(fits, key=fits.__getitem__)] >= _LEAST_FIT:
                themes[topic.id] = best
        themes.update((topic.id, name) for name in seeds if codebook[name].words == topic.seeds)
    return themes
