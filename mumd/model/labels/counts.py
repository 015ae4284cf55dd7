"""Counts of terms by group, where a group is a topic, or a topic in one period.

A term is a content word, or a phrase of two neighbouring ones. Readers load this, so it has no kernels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mumd.arrays import Floats, Ints, Keys, Mask
from mumd.model.parts import Part

# A term's code holds two word numbers, each plus one: the first word in the high half.
EVERY_POST = 0  # the empty term, whose count is the group's size
_LOW_HALF = (1 << 32) - 1
_ODD = np.uint64(0x9E3779B97F4A7C15)
_GROUP_BITS, _AUTHOR_BITS = 34, 16


def term_of(first: Ints, second: Ints | int = -1) -> Ints:
    terms: Ints = (first.astype(np.int64) + 1) << 32 | (second + 1)
    return terms


def words_of(terms: Ints) -> Ints:
    """2 × terms: each term's first and second word, or -1."""
    return np.array([terms >> 32, terms & _LOW_HALF]) - 1


def term_keys(terms: Ints, groups: Ints | int) -> Keys:
    """A hash of each term in its group. Only its high bits are well mixed."""
    keys: Keys = (terms ^ terms >> 29).view(np.uint64) * _ODD
    keys ^= keys >> np.uint64(32)
    keys += np.asarray(groups, np.int64).view(np.uint64)
    keys *= _ODD
    return keys


def run_starts(values: NDArray[Any]) -> Mask:
    return np.append(np.ones(min(len(values), 1), np.bool_), values[1:] != values[:-1])


@dataclass(frozen=True)
class TermCounts:
    """A row for each term of each group."""

    groups: Ints  # int64, of at most 34 bits
    terms: Ints  # int64
    posts: Floats  # the group's posts that have the term, estimated from the sample
    samples: Floats  # the sampled posts behind that estimate
    overall: Floats  # posts of any topic that had the term in the same time
    # A Boyer-Moore majority vote: about how many more of `posts` one author has than all the others.
    lead: Floats
    authors: Ints  # uint16: that author's hash, which many people share

    @staticmethod
    def empty() -> "TermCounts":
        return TermCounts(*(np.zeros(0, kind) for kind in ("i8", "i8", "f4", "f4", "f4", "f4", "u2")))

    @staticmethod
    def join(tables: Sequence["TermCounts"]) -> "TermCounts":
        return TermCounts(*map(np.concatenate, zip(*(t.columns.values() for t in tables), strict=True)))

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, rows: Ints | Mask) -> "TermCounts":
        rows = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return TermCounts(*(column.take(rows) for column in self.columns.values()))

    def find(self, terms: Ints, groups: Ints) -> Ints:
        """The row of each term in its group, or -1."""
        keys, wanted = term_keys(self.terms, self.groups), term_keys(terms, groups)
        order = np.argsort(keys)
        rows = np.append(order, -1)[np.searchsorted(keys[order], wanted)]
        return np.where(np.append(keys, np.uint64(0))[rows] == wanted, rows, -1)

    def sizes(self, groups: int) -> Floats:
        """By group, for at least so many: its posts."""
        is_size = self.terms == EVERY_POST
        return np.bincount(self.groups[is_size], self.posts[is_size], groups).astype(float)

    def regrouped(self, groups: Ints) -> "TermCounts":
        return replace(self, groups=groups)

    def unordered(self) -> "TermCounts":
        """With the lower word number first in each term. Numbers change when counts are loaded."""
        return replace(self, terms=term_of(*np.sort(words_of(self.terms), 0)))

    def scaled(self, factors: Floats) -> "TermCounts":
        names = ("posts", "samples", "overall", "lead")
        return replace(self, **{name: getattr(self, name) * factors.astype(np.float32) for name in names})

    def summed(self, overall: np.ufunc = np.add) -> "TermCounts":
        """One row for each term of each group. `overall` combines the column of that name."""
        keys = term_keys(self.terms, self.groups) >> _AUTHOR_BITS << _AUTHOR_BITS | self.authors
        order = np.argsort(keys)
        keys = keys[order]
        is_first, voters = run_starts(keys >> _AUTHOR_BITS), np.flatnonzero(run_starts(keys))
        firsts, numbers = order[is_first], np.empty(len(self), np.intp)
        numbers[order] = np.cumsum(is_first) - 1
        sums = np.zeros((4, len(firsts)), np.float32)
        for total, add, amounts in zip(
            sums,
            (np.add, np.add, overall, np.add),
            (self.posts, self.samples, self.overall, self.lead),
            strict=True,
        ):
            add.at(total, numbers, amounts)
        # Positive floats sort as their bits do, so one maximum finds both the most votes and who has them.
        leads = np.add.reduceat(self.lead[order], voters, dtype=float).astype(np.float32)
        votes = leads.view(np.uint32).astype(np.uint64)
        most = np.zeros(len(firsts), np.uint64)
        np.maximum.at(most, numbers[order[voters]], votes << _AUTHOR_BITS | self.authors[order[voters]])
        lead = np.maximum(2 * (most >> _AUTHOR_BITS).astype(np.uint32).view(np.float32) - sums[3], 0)
        return TermCounts(
            self.groups[firsts], self.terms[firsts], sums[0], sums[1], sums[2], lead, most.astype(np.uint16)
        )

    def ranking(self, stable: bool = False) -> tuple[Ints, Ints]:
        """The rows by group, with its size first and then its most promising terms; and their ranks."""
        merit = (self.posts - 0.7 * self.lead) * np.sqrt(np.sqrt(self.posts / self.overall))
        merit[self.terms == EVERY_POST] = np.inf
        keys = self.groups.view(np.uint64) << 64 - _GROUP_BITS | (~merit.view(np.uint32) << 1) >> 2
        order, places = np.argsort(keys, stable=stable), np.arange(len(self))
        return order, places - np.maximum.accumulate(places * run_starts(self.groups[order]))

    def best(self, terms: int) -> "TermCounts":
        order, ranks = self.ranking()
        return self[order[ranks <= terms]]

    def save(self, spellings: Sequence[str]) -> Part:
        words = words_of(self.terms) + 1
        used = np.bincount(words.ravel(), minlength=1) > 0
        used[0] = True
        arrays = {name: column.copy() for name, column in self.columns.items() if name != "terms"}
        arrays["words"] = (np.cumsum(used, dtype=np.int32) - 2)[words]
        return Part(arrays, {"words": [spellings[word] for word in np.flatnonzero(used[1:]).tolist()]})

    @staticmethod
    def load(part: Part | None, number: Callable[[list[str]], Ints]) -> "TermCounts":
        if part is None:
            return TermCounts.empty()
        arrays = dict(part.arrays)
        words = np.append(number(part.facts["words"]), -1)[arrays.pop("words")]
        return TermCounts(terms=term_of(words[0], words[1]), **arrays)
