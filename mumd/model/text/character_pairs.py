"""An embedding of format 1 knows the words of scripts without spaces only by their pairs of characters."""

import itertools
from dataclasses import replace

import numpy as np

from mumd.arrays import Ints, bounds_of, spans
from mumd.model.text.characters import MARK, UNSPACED, kind_of
from mumd.model.text.lexicon import Lexicon, Posts


class CharacterPairs:
    def __init__(self, lexicon: Lexicon, known: Ints) -> None:
        """`known` has the numbers of the words that have a vector."""
        self._lexicon = lexicon
        self._known = dict(zip(lexicon.spell(known), known.tolist(), strict=True))
        self._bounds: Ints = np.zeros(1, np.int64)  # by word number, into `_readings`
        self._readings: Ints = np.zeros(0, np.int32)

    def expand(self, posts: Posts) -> Posts:
        """The posts with each unknown word replaced by its known pairs, if it has any."""
        numbered = list(enumerate(self._lexicon.words[len(self._bounds) - 1 :], len(self._bounds) - 1))
        if readings := [self._pairs(word) or [number] for number, word in numbered]:
            self._bounds = np.append(self._bounds, self._bounds[-1] + np.cumsum(list(map(len, readings))))
            self._readings = np.append(self._readings, np.fromiter(itertools.chain(*readings), np.int32))
        starts = self._bounds[posts.words]
        lengths = self._bounds[posts.words + 1] - starts
        return replace(
            posts, bounds=bounds_of(lengths)[posts.bounds], words=self._readings[spans(starts, lengths)]
        )

    def _pairs(self, word: str) -> list[int]:
        if word in self._known or word.isascii() or kind_of(word[0]) != UNSPACED:
            return []
        starts = [at for at, character in enumerate(word) if kind_of(character) != MARK] + [len(word)]
        pairs = (word[start:end] for start, end in zip(starts, starts[2:], strict=False))
        return [self._known[pair] for pair in pairs if pair in self._known]
