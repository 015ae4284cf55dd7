"""Word vectors, and the weight that each has in a post's vector."""

from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.parts import Part
from mumd.model.text.content_words import is_content


@dataclass(frozen=True)
class Weighting:
    """It is stored with the vectors, because the topics' means depend on it."""

    smoothing: float = 3e-3  # a word of this frequency counts half (smooth inverse frequency)
    function_words: float = 0.5  # a further factor: they show a post's style, and not its subject
    outputs: float = 2.0  # adding the output vectors puts words that share a post close together
    language: float = (
        0.45  # the share that is kept of the distance between languages, so that few topics mix them
    )
    hashtags_are_words: bool = True  # #music has the vector of music


_FORMAT_1 = {"smoothing": 5e-3, "function_words": 1.0, "outputs": 2.0, "hashtags_are_words": False}
_ARRAYS = ("counts", "inputs", "outputs", "languages", "stop_list")


@dataclass(frozen=True)
class WordVectors:
    words: list[str]  # commonest first
    counts: Floats | Ints  # words: in proportion to their frequency
    inputs: Floats  # words × dimensions
    outputs: Floats  # words × dimensions; words × 0 for a user's own vectors
    languages: Ints | None = None  # words: the number of each one's language
    stop_list: Mask | None = None  # words: `function_words` as stored, since later lists may differ
    paired: bool = False  # format 1 knew scripts without spaces by pairs of characters
    weighting: Weighting = field(default_factory=lambda: Weighting())

    def combined(self) -> Floats:
        vectors = self.inputs.astype(np.float32)
        return (
            vectors + self.weighting.outputs * self.outputs.astype(np.float32)
            if self.outputs.size
            else vectors
        )

    def weighted(self) -> Floats:
        """words × dimensions: what each word adds to a post's vector."""
        rule, languages = self.weighting, self.language_numbers
        frequencies = (self.counts / np.bincount(languages, self.counts)[languages]).astype(np.float32)
        weights = rule.smoothing / (rule.smoothing + frequencies)
        weights[self.function_words] *= rule.function_words
        vectors = self.combined()
        masses = (self.counts * weights * (languages == np.unique(languages)[:, None])).astype(np.float32)
        own, common = masses @ vectors / masses.sum(1)[:, None], masses.sum(0) @ vectors / masses.sum()
        vectors -= (own - rule.language * (own - common))[np.unique(languages, return_inverse=True)[1]]
        vectors *= weights[:, None]
        return vectors

    @property
    def language_numbers(self) -> Ints:
        return np.zeros(len(self.words), np.uint8) if self.languages is None else self.languages

    @cached_property
    def function_words(self) -> Mask:
        """Stop words, numbers and emoji. A mention is none: whom a post names tells its subject."""
        if self.stop_list is not None:
            return self.stop_list
        return ~is_content(self.words) & np.array([word[0] != "@" for word in self.words], np.bool_)

    def save(self) -> Part:
        values = self.counts, self.inputs, self.outputs, self.language_numbers, self.function_words
        arrays = {name: array.copy() for name, array in zip(_ARRAYS, values, strict=True)}
        return Part(
            arrays, {"words": list(self.words), "paired": self.paired, "weighting": asdict(self.weighting)}
        )

    @staticmethod
    def load(part: Part) -> "WordVectors":
        return WordVectors(
            part.facts["words"],
            paired=part.facts.get("paired", True),
            weighting=Weighting(**part.facts.get("weighting", _FORMAT_1)),
            **{name: part.arrays[name] for name in _ARRAYS if name in part.arrays},
        )
