"""What the tokeniser knows about each character, worked out the first time it is met."""

import html.entities
import threading
import unicodedata

import numpy as np

from mumd.arrays import Ints

# Kinds, ordered so that a range test finds what may continue a word.
UNKNOWN, SPACE, PUNCTUATION, EMOJI, FLAG_HALF, JOINER, UNSPACED, KATAKANA, MARK, DIGIT, LETTER = range(11)

_CODE_POINTS = 0x110000
_UNSPACED_SCRIPTS = (
    "CJK ",
    "HIRAGANA",
    "IDEOGRAPHIC",
    "BOPOMOFO",
    "THAI ",
    "LAO ",
    "KHMER ",
    "MYANMAR ",
    "TIBETAN ",
    "YI ",
)
_ZERO_WIDTH_JOINER = "\u200d"
_PLAIN = {"’": "'", "ʼ": "'", "\u200b": " ", "İ": "i", "™": " ", "®": " ", "©": " ", "´": "'", "\ufffd": " "}
_PLAIN |= {"\u0e33": "\u0e33", "\u0eb3": "\u0eb3"}  # Thai and Lao "am", which nothing would compose again


def _is_decoration(character: str) -> bool:
    """Skin tones, variation selectors, keycaps, Arabic's tatweel and invisible marks change no word."""
    point = ord(character)
    if 0x1F3FB <= point <= 0x1F3FF or 0xFE00 <= point <= 0xFE0F or point in (0x20E3, 0x0640):
        return True
    return unicodedata.category(character) == "Cf" and character != _ZERO_WIDTH_JOINER


def _folded(character: str) -> str:
    """Decomposed, since that needs no look at the neighbours. Words are composed again for display."""
    if character in _PLAIN:
        return _PLAIN[character]
    lowered = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(_PLAIN.get(part, part) for part in lowered if not _is_decoration(part))


def kind_of(character: str) -> int:
    category, point = unicodedata.category(character), ord(character)
    if character == _ZERO_WIDTH_JOINER:
        return JOINER
    if 0x1F1E6 <= point <= 0x1F1FF:
        return FLAG_HALF
    # The range also covers emoji that are newer than this Python.
    if 0x1F000 <= point <= 0x1FAFF or (category == "So" and point >= 0x2300 and not 0x2500 <= point < 0x2600):
        return EMOJI
    if category[0] == "L" or category == "Nl" or character == "_":
        name = unicodedata.name(character, "")
        if name.startswith("KATAKANA"):
            return KATAKANA
        return UNSPACED if name.startswith(_UNSPACED_SCRIPTS) else LETTER
    return {"M": MARK, "N": DIGIT, "Z": SPACE, "C": SPACE}.get(category[0], PUNCTUATION)


class Characters:
    """Tables by code point. Filling them all would take seconds, and a stream uses few."""

    def __init__(self) -> None:
        self.kinds = np.zeros(_CODE_POINTS, np.uint8)
        self.mark_order = np.zeros(_CODE_POINTS, np.uint8)  # Unicode's combining class
        self.fold_starts = np.zeros(_CODE_POINTS, np.int32)  # into `folds`; 0 until known
        self.folds = np.zeros(3 * _CODE_POINTS, np.uint32)  # each folding ends with a zero
        self._used = 1
        self._lock = threading.Lock()
        self.learn(np.arange(128))

    def learn(self, points: Ints) -> None:
        with self._lock:
            for point in np.unique(points[self.fold_starts[points] == 0]).tolist():
                folded = _folded(chr(point)) if point else " "
                for part in folded:
                    self.kinds[ord(part)] = kind_of(part)
                    self.mark_order[ord(part)] = unicodedata.combining(part)
                self.folds[self._used : self._used + len(folded)] = [ord(part) for part in folded]
                self.fold_starts[point] = self._used
                self._used += len(folded) + 1


def _entity_table() -> tuple[Ints, Ints]:
    """HTML's entities, each name packed into one number, and their code points. Commonest first."""
    points = html.entities.name2codepoint | {"apos": ord("'"), "AMP": ord("&")}
    packed = [
        (int.from_bytes(name.encode()), points[name]) for name in sorted(points, key=points.__getitem__)
    ]
    return np.array([name for name, _ in packed]), np.array([point for _, point in packed])


ENTITY_NAMES, ENTITY_POINTS = _entity_table()
CHARACTERS = Characters()
