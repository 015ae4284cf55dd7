"""Tells the words that say what a post is about from those that do not."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from stop_words import get_stop_words

from mumd.arrays import Mask

_OTHER_SCRIPTS = ("ar", "bg", "el", "fa", "gu", "he", "hi", "ja", "ko", "ru", "uk", "zh")
_NO_CONTENT = re.compile(
    r"""[@:;=].*                                    # a mention or an emoticon
      | [\W\d_]*                                    # no letter at all
      | [a-z\u00aa-\u024f\u1e00-\u1eff\u0400-\u052f]  # one Latin or Cyrillic letter
      | [\u3041-\u309f]{1,4} | .[\u3041-\u309f]       # a Japanese particle, ending or everyday verb
      | [\u30a1-\u30ff] | \u30fc.*                    # one katakana, or a drawn-out vowel
      | \d+(am|pm|st|nd|rd|th)""",
    re.VERBOSE,
)


def is_content(words: Sequence[str]) -> Mask:
    """False for stop words, @mentions, emoji and bare numbers."""
    stop_words, lacks_content = _stop_words(), _NO_CONTENT.fullmatch
    return np.array([not (word in stop_words or lacks_content(word)) for word in words], np.bool_)


def is_general(words: Sequence[str]) -> Mask:
    """True for a content word that goes with any subject, as "great", "week" and "thanks" do."""
    listed = _listed("general_words.txt")
    return np.array([len(word) == 1 or word in listed for word in words], np.bool_)


@cache
def _listed(name: str) -> frozenset[str]:
    lines = files("mumd.model.text").joinpath(name).read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


@cache
def _stop_words() -> frozenset[str]:
    others = [word for language in _OTHER_SCRIPTS for word in get_stop_words(language) if not word.isascii()]
    return _listed("function_words.txt").union(others)
