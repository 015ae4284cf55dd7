"""Finds the words of scripts that are written without spaces, by ICU's dictionaries."""

import unicodedata

import numpy as np

from mumd.arrays import Ints, Mask, spans
from mumd.model.text.characters import CHARACTERS, MARK, UNSPACED
from mumd.model.text.folding import Points


def word_starts(points: Points, bounds: Ints, rows: Ints) -> Mask:
    """By position in `points`: whether such a word starts there. Only the texts in `rows` are read."""
    starts = np.zeros(len(points), np.bool_)
    if not len(rows):
        return starts
    from icu4py.breakers import WordBreaker  # most streams never need its 40 MB

    places = spans(bounds[rows], bounds[rows + 1] - bounds[rows])
    kinds = CHARACTERS.kinds[points[places]]
    is_inside = (kinds == UNSPACED) | (kinds == MARK)
    kept = is_inside | np.roll(is_inside, 1)  # each run, and the character after it as a space
    places, runs = places[kept], np.where(is_inside[kept], points[places[kept]], np.uint32(ord(" ")))
    # The dictionaries hold composed forms, and the points are decomposed.
    words = WordBreaker(unicodedata.normalize("NFC", runs.tobytes().decode("utf-32-le")), "und")
    marked = unicodedata.normalize("NFD", "|".join(words)).encode("utf-32-le")
    bars = np.flatnonzero(np.frombuffer(marked, np.uint32) == ord("|"))
    starts[places[bars - np.arange(len(bars))]] = True
    return starts
