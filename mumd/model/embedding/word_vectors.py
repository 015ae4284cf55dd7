"""Word vectors, and the weight that each has in a post's vector."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.parts import Part
from mumd.model.text.content_words import is_content


@dataclass(frozen=True)
class Weighting:
    """It is stored with the vectors, because the topics' means depend on it."""

    smoothing: float = 1.5e-3  # a word of this frequency counts half (smooth inverse frequency)
    function_words: float = 0.5  # a further factor: they show a post's style, and not its subject
    outputs: float = 2.0  # adding the output vectors puts words that share a post close together
    hashtags_are_words: bool = True  # #music has the vector of music


_FORMAT_1 = {"smoothing": 5e-3, "function_words": 1.0, "outputs": 2.0, "hashtags_are_words": False}
_ARRAYS = ("counts", "inputs", "outputs", "projection")


@dataclass(frozen=True)
class WordVectors:
    words: list[str]  # commonest first
    counts: Floats | Ints  # words: in proportion to their frequency
    inputs: Floats  # words × dimensions
    outputs: Floats  # words × dimensions; words × 0 for a user's own vectors
    projection: Floats | None = None  # dimensions × dimensions: draws the languages together
    weighting: Weighting = field(default_factory=lambda: Weighting())

    def weighted(self) -> Floats:
        """words × dimensions: what each word adds to a post's vector."""
        frequencies, rule = (self.counts / self.counts.sum()).astype(np.float32), self.weighting
        weights = rule.smoothing / (rule.smoothing + frequencies)
        weights[is_function_word(self.words)] *= rule.function_words
        vectors = self.inputs.astype(np.float32)
        if self.outputs.size:
            vectors += rule.outputs * self.outputs.astype(np.float32)
        vectors -= (frequencies * weights) @ vectors / (frequencies @ weights)
        table: Floats = weights[:, None] * (vectors if self.projection is None else vectors @ self.projection)
        return table

    def hashtag_rows(self) -> list[int]:
        """The words whose vector also serves their hashtag."""
        if not self.weighting.hashtags_are_words:
            return []
        return [row for row, word in enumerate(self.words) if word[0].isalnum()]

    def save(self) -> Part:
        arrays = {name: array.copy() for name in _ARRAYS if (array := getattr(self, name)) is not None}
        return Part(arrays, {"words": list(self.words), "weighting": asdict(self.weighting)})

    @staticmethod
    def load(part: Part) -> "WordVectors":
        return WordVectors(
            part.facts["words"],
            weighting=Weighting(**part.facts.get("weighting", _FORMAT_1)),
            **{name: part.arrays[name] for name in _ARRAYS if name in part.arrays},
        )


def is_function_word(words: Sequence[str]) -> Mask:
    """Stop words, numbers and emoji. A mention is none: whom a post names tells its subject."""
    return ~is_content(words) & np.array([word[0] != "@" for word in words], np.bool_)
