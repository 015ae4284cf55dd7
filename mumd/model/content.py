"""Tells the words that say what a post is about from those that do not."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import polars as pl
from stop_words import get_stop_words

from mumd.arrays import Mask

_OTHER_SCRIPTS = ("ar", "bg", "el", "fa", "gu", "he", "hi", "ja", "ko", "ru", "uk", "zh")
# Mentions; no letter at all; one letter; Japanese endings; times and ordinals; emoticons.
_EMPTY = r"^(@.*|\P{L}*|[\p{Latin}\p{Cyrillic}]|.?\p{Hiragana}|\p{Hiragana}.|\d+(am|pm|st|nd|rd|th)|[:;=].*)$"


def is_content(words: Sequence[str] | pl.Series) -> Mask:
    """False for stop words, @mentions, emoji and bare numbers."""
    column = pl.Series(words, dtype=pl.String)
    return ~(column.str.contains(_EMPTY) | column.is_in(_stop_words())).to_numpy()


@cache
def _stop_words() -> pl.Series:
    lines = files("mumd.model").joinpath("function_words.txt").read_text("utf-8").splitlines()
    latin = [word for line in lines if not line.startswith("#") for word in line.split()]
    others = [word for language in _OTHER_SCRIPTS for word in get_stop_words(language) if not word.isascii()]
    return pl.Series(latin + others).implode()
