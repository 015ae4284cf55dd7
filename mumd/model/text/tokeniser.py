"""The tokeniser, for training and scoring alike.

A token is a word or number, a #hashtag, a @mention, an emoji or an emoticon. Scripts without spaces are cut
into words by dictionary, except that a run of katakana, which marks a name or a loanword, stays whole. URLs
and punctuation are dropped. Tokens leave here as 64-bit keys: only a new word is ever turned into a string.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from mumd.arrays import Bytes, Ints, Keys, Mask, bounds_of, resized, spans
from mumd.model.hashing import mix, utf8_of
from mumd.model.jit import kernel
from mumd.model.text.characters import (
    CHARACTERS,
    DIGIT,
    EMOJI,
    FLAG_HALF,
    JOINER,
    KATAKANA,
    LETTER,
    MARK,
    SPACE,
    UNSPACED,
)
from mumd.model.text.folding import PADDING, Points, fold
from mumd.model.text.segmentation import word_starts

LONGEST_TOKEN = 100  # code points; anything longer is noise, and would bloat the vocabulary

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HASH, _AT, _APOSTROPHE, _HYPHEN, _DOT, _COMMA, _COLON, _SLASH = b"#@'-.,:/"
_SEMICOLON, _EQUALS, _LESS, _THREE, _LETTER_S = b";=<3s"
_MOUTHS = np.isin(np.arange(128), list(b")(][dpo/|*"))


@dataclass(frozen=True)
class Tokens:
    """The tokens of some texts, end to end. Text i has those from bounds[i] to bounds[i + 1]."""

    bounds: Ints
    keys: Keys
    locations: Ints  # where each token starts in `points`, times 256, plus its length
    points: Points
    fingerprints: Keys  # one for each text: equal for copies, whatever their links, case or "RT @name:"

    def __len__(self) -> int:
        return len(self.fingerprints)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    def __getitem__(self, rows: slice | Ints) -> "Tokens":
        lengths = self.lengths[rows]
        if isinstance(rows, slice):
            start = self.bounds[rows.indices(len(self))[0]]
            chosen: slice | Ints = slice(start, start + lengths.sum())
        else:
            chosen = spans(self.bounds[rows], lengths)
        return Tokens(
            bounds_of(lengths),
            self.keys[chosen],
            self.locations[chosen],
            self.points,
            self.fingerprints[rows],
        )

    def spell(self, indices: Ints) -> list[str]:
        """The chosen tokens as strings."""
        locations = self.locations[indices]
        lengths = (locations & 255) + 1
        points = self.points[spans(locations >> 8, lengths)]
        points[np.cumsum(lengths) - 1] = ord(" ")
        return unicodedata.normalize("NFC", points.tobytes().decode("utf-32-le")).split(" ")[:-1]

    def as_lists(self) -> list[list[str]]:
        words = self.spell(np.arange(len(self.keys)))
        return [words[start:end] for start, end in zip(self.bounds[:-1], self.bounds[1:], strict=True)]


def tokenise(texts: pl.Series | Sequence[str]) -> Tokens:
    points, text_bounds, unspaced = fold(*utf8_of(pl.Series(texts, dtype=pl.String)))
    text = points, word_starts(points, text_bounds, np.flatnonzero(unspaced)), CHARACTERS.kinds
    bounds, fingerprints = np.zeros_like(text_bounds), np.empty(len(texts), np.uint64)
    keys, locations, done = np.empty(0, np.uint64), np.empty(0, np.int64), 0
    while done < len(texts):
        room = bounds[done] + _room_for(text_bounds[done:])
        keys, locations = resized(keys[: bounds[done]], room), resized(locations[: bounds[done]], room)
        done += _scan(*text, text_bounds[done:], bounds[done:], keys, locations, fingerprints[done:])
    return Tokens(bounds, keys[: bounds[-1]], locations[: bounds[-1]], points, fingerprints)


def _room_for(text_bounds: Ints) -> int:
    """A token for every five characters. Allocating for the worst case would cost page faults."""
    return int((text_bounds[-1] - text_bounds[0]) // 5 + np.diff(text_bounds).max())


def word_keys(words: Sequence[str]) -> Keys:
    """The keys of words that `Tokens.spell` gave."""
    decomposed = [unicodedata.normalize("NFD", word) for word in words]
    points = np.frombuffer(bytearray("".join(decomposed), "utf-32-le"), np.uint32)
    keys = np.empty(len(words), np.uint64)
    _hash_words(points, bounds_of(np.array([len(word) for word in decomposed], np.int64)), keys)
    return keys


@kernel
def _key(points: Points, start: int, end: int) -> np.uint64:
    key = np.uint64(0)
    for at in range(np.uint64(start), np.uint64(end)):
        key = (key + points[at]) * _MULTIPLIER
    return mix(key)


@kernel
def _hash_words(points: Points, bounds: Ints, keys: Keys) -> None:
    for row in range(len(keys)):
        keys[row] = _key(points, bounds[row], bounds[row + 1])


@kernel
def _word_end(points: Points, kinds: Bytes, start: int) -> int:
    """A word runs on through don't, covid-19, 3.5 and 1,000."""
    at = start
    while True:
        while kinds[points[np.uint64(at)]] >= MARK:
            at += 1
        joint = points[at]
        if joint == 32 or kinds[points[at + 1]] < MARK:
            return at
        before, after = kinds[points[at - 1]], kinds[points[at + 1]]
        if not (
            (joint == _APOSTROPHE and after == LETTER)
            or (joint == _HYPHEN and after == DIGIT and before == LETTER)
            or (joint in (_DOT, _COMMA) and after == DIGIT and before == DIGIT)
            or kinds[joint] == JOINER
        ):
            return at
        at += 1


@kernel
def _link_end(points: Points, start: int, end: int) -> int:
    """Where the link that opens with the word from `start` to `end` stops, or 0 if it opens none."""
    is_link = points[end] == _COLON and points[end + 1] == _SLASH
    if points[end] == _DOT and 97 <= points[end + 1] <= 122:  # www.a.org, or bit.ly/a
        at = end
        while 97 <= points[at] <= 122 or points[at] == _DOT:
            at += 1
        is_link = points[at] == _SLASH or (
            end - start == 3 and points[start] == points[start + 1] == points[start + 2] == 119
        )
    elif 4 <= end - start <= 5 and points[start] == 104:  # a link cut short: "http…"
        is_link = points[start + 1] == points[start + 2] == 116 and points[start + 3] == 112
    while is_link and 32 < points[end] < 127:
        end += 1
    return end if is_link else 0


@kernel
def _symbol_end(points: Points, kinds: Bytes, start: int) -> int:
    """Where the emoji or emoticon at `start` ends, or 0 if there is none."""
    first, at = points[start], start + 1
    if kinds[first] == FLAG_HALF:
        return at + 1 if kinds[points[at]] == FLAG_HALF else at
    if kinds[first] == EMOJI:
        while kinds[points[at]] == JOINER and kinds[points[at + 1]] == EMOJI:
            at += 2
        return at
    if first == _LESS:
        return at + 1 if points[at] == _THREE and kinds[points[at + 1]] != DIGIT else 0
    if first in (_COLON, _SEMICOLON, _EQUALS):
        at += points[at] == _HYPHEN or points[at] == _APOSTROPHE
        is_face = points[at] < 128 and _MOUTHS[points[at]] and kinds[points[at + 1]] < MARK
        return at + 1 if is_face and points[at + 1] != _SLASH else 0
    return 0


@kernel
def _scan(
    points: Points,
    starts: Mask,
    kinds: Bytes,
    text_bounds: Ints,
    bounds: Ints,
    keys: Keys,
    locations: Ints,
    fingerprints: Keys,
) -> int:
    """Stops where the next text's tokens might not fit, and returns how many texts are done."""
    count = bounds[0]
    for row in range(len(fingerprints)):
        at, last = text_bounds[row], text_bounds[row + 1] - PADDING
        if count + last - at > len(keys):
            return row
        while at < last:
            start, point = at, points[np.uint64(at)]
            kind = kinds[point]
            at += 1
            if kind == SPACE:
                continue
            if kind >= DIGIT:
                at = end = _word_end(points, kinds, start)
                if points[end] != 32 or points[start] == 104:
                    link_end = _link_end(points, start, end)
                    if link_end:
                        at = link_end
                        continue
                if end - start > 4 and points[end - 2] == _APOSTROPHE and points[end - 1] == _LETTER_S:
                    end -= 2
            elif kind == KATAKANA:
                while KATAKANA <= kinds[points[at]] <= MARK:
                    at += 1
                end = at
            elif kind == UNSPACED:
                while kinds[points[at]] == MARK or (kinds[points[at]] == UNSPACED and not starts[at]):
                    at += 1
                end = at
            elif point in (_HASH, _AT):
                lowest_kind = np.int64(UNSPACED if point == _HASH else MARK)
                if kinds[points[at]] < lowest_kind or (
                    point == _AT and start and kinds[points[start - 1]] > MARK
                ):
                    continue
                while kinds[points[at]] >= lowest_kind:
                    at += 1
                end = at
            else:
                end = _symbol_end(points, kinds, start)
                if not end:
                    continue
                at = end
            if end - start <= LONGEST_TOKEN:
                keys[count], locations[count] = _key(points, start, end), start << 8 | end - start
                count += 1
        bounds[row + 1] = count
        fingerprints[row] = _fingerprint(points, keys, locations, bounds[row], count)
    return len(fingerprints)


@kernel
def _fingerprint(points: Points, keys: Keys, locations: Ints, start: int, end: int) -> np.uint64:
    """A hash of the tokens, without the "RT" and the mentions that open a text."""
    while start < end - 1:
        at = locations[start] >> 8
        if points[at] != _AT and not (
            locations[start] & 255 == 2 and points[at] == 114 and points[at + 1] == 116
        ):
            break
        start += 1
    key = np.uint64(0)
    for index in range(start, end):
        key = (key + keys[index]) * _MULTIPLIER
    return mix(key)
