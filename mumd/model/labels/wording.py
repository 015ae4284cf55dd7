"""How words become a label."""

from collections.abc import Iterable

from mumd.model.labels.parameters import LabelParameters
from mumd.model.text.characters import KATAKANA, UNSPACED, kind_of

WORDS_SHOWN = LabelParameters.words_shown
_STEM = 5  # letters that two forms of one word share


def stem_of(word: str) -> str:
    return word.lstrip("#").removesuffix("s")[:_STEM]


def label_of(words: list[str]) -> str:
    """The first few words, leaving out other forms of those already taken."""
    stems: dict[str, str] = {}
    for word in words:
        stems.setdefault(stem_of(word), word)
        if len(stems) == LabelParameters.parts:
            break
    return ", ".join(stems.values())


def phrase_of(words: Iterable[str]) -> str:
    """Words with spaces between them, unless their script has none."""
    words = list(words)
    if len(words) == 1:
        return words[0]
    return ("" if all(kind_of(word[0]) in (UNSPACED, KATAKANA) for word in words) else " ").join(words)
