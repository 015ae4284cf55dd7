"""Counts of terms by group, where a group is a topic, or a topic in one period.

A term is a content word, or a phrase of two neighbouring ones. No post can be rebuilt from the counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mumd.arrays import Floats, Ints, Keys, Mask, bounds_of
from mumd.model.hashing import distinct
from mumd.model.jit import kernel
from mumd.model.labels.parameters import LabelParameters
from mumd.model.parts import Part
from mumd.model.text.lexicon import Lexicon, Posts

# A term's code holds two word numbers, each plus one: the first word in the high half.
EVERY_POST = 0  # the empty term, whose count is the group's size
_LOW_HALF = (1 << 32) - 1
_ODD = np.uint64(0x9E3779B97F4A7C15)


def term_of(first: Ints, second: Ints | int = -1) -> Ints:
    terms: Ints = (first.astype(np.int64) + 1) << 32 | (second + 1)
    return terms


def words_of(terms: Ints) -> tuple[Ints, Ints]:
    """Each term's first and second word, or -1."""
    return (terms >> 32) - 1, (terms & _LOW_HALF) - 1


def keys_of_terms(terms: Ints, groups: Ints) -> Keys:
    keys = (terms.view(np.uint64) ^ terms.view(np.uint64) >> np.uint64(29)) * _ODD
    keys = (keys + groups.view(np.uint64)) * _ODD
    return keys ^ keys >> np.uint64(32)


@dataclass(frozen=True)
class TermCounts:
    """A row for each term of each group."""

    groups: Ints  # int64
    terms: Ints  # int64
    posts: Floats  # the group's posts that have the term, estimated from the sample
    samples: Floats  # the sampled posts behind that estimate
    overall: Floats  # posts of any topic that had the term in the same time
    # A weighted Boyer-Moore majority vote: about how many more of `posts` one author has than all others.
    lead: Floats
    authors: NDArray[np.uint16]  # a hash that many people share

    @staticmethod
    def empty() -> "TermCounts":
        amounts = (np.zeros(0, np.float32) for _ in range(4))
        return TermCounts(np.zeros(0, np.int64), np.zeros(0, np.int64), *amounts, np.zeros(0, np.uint16))  # type: ignore[call-arg, arg-type]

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

    @cached_property
    def keys(self) -> Keys:
        return keys_of_terms(self.terms, self.groups)

    def regrouped(self, groups: Ints) -> "TermCounts":
        return replace(self, groups=groups)

    def scaled(self, factors: Floats) -> "TermCounts":
        names = ("posts", "samples", "overall", "lead")
        return replace(self, **{name: getattr(self, name) * factors.astype(np.float32) for name in names})

    def summed(self) -> "TermCounts":
        """One row for each term of each group."""
        return self.summed_by(*distinct(self.keys))

    def summed_by(self, firsts: Ints, numbers: Ints) -> "TermCounts":
        """Adds up the rows that share a number. `firsts` has a row for each number."""
        lead, authors = np.zeros(len(firsts), np.float32), np.zeros(len(firsts), np.uint16)
        _vote(numbers, self.lead, self.authors, lead, authors)
        posts, samples, overall = (
            np.bincount(numbers, amounts, len(firsts)).astype(np.float32)
            for amounts in (self.posts, self.samples, self.overall)
        )
        return TermCounts(self.groups[firsts], self.terms[firsts], posts, samples, overall, lead, authors)

    def ranked(self) -> tuple["TermCounts", Ints]:
        """Sorted by group, with its size first and then its most promising terms; and each row's rank."""
        merit = (self.posts - 0.9 * self.lead) * (self.posts / self.overall) ** 0.25
        merit[self.terms == EVERY_POST] = np.inf
        groups = np.unique(self.groups, return_inverse=True)[1]
        order = np.argsort(groups << 32 | _LOW_HALF - merit.view(np.uint32), kind="stable")
        return self[order], np.arange(len(order)) - bounds_of(np.bincount(groups))[groups[order]]

    def best(self, terms: int) -> "TermCounts":
        table, ranks = self.ranked()
        return table[ranks <= terms]

    def save(self, lexicon: Lexicon) -> Part:
        words = np.stack(words_of(self.terms)) + 1
        used = np.bincount(words.ravel(), minlength=1) > 0
        used[0] = True
        arrays = {name: column.copy() for name, column in self.columns.items() if name != "terms"}
        arrays["words"] = (np.cumsum(used, dtype=np.int32) - 2)[words]
        return Part(arrays, {"words": lexicon.spell(np.flatnonzero(used[1:]))})

    @staticmethod
    def load(part: Part | None, lexicon: Lexicon) -> "TermCounts":
        if part is None:
            return TermCounts.empty()
        arrays = dict(part.arrays)
        words = np.append(lexicon.number(part.facts["words"]), -1)[arrays.pop("words")]
        return TermCounts(terms=term_of(words[0], words[1]), **arrays)


@dataclass(frozen=True)
class Window:
    """The terms of some posts, without those that occur only once in a topic."""

    topics: TermCounts
    occurrences: TermCounts  # a row for each term of each post, by topic
    post_rows: Ints  # for each occurrence: its post
    terms: Ints  # every term that recurs, in any topics,
    overall: Floats  # and its posts

    @staticmethod
    def count(posts: Posts, topics: Ints, weights: Floats, lexicon: Lexicon) -> "Window":
        """A post stands for as many as its weight."""
        terms, rows = (np.empty(2 * len(posts.words) + len(posts), np.int64) for _ in range(2))
        most = LabelParameters.most_terms_per_post
        count = _list_terms(posts.bounds, posts.words, lexicon.content, most, terms, rows)
        terms, rows = terms[:count], rows[:count]
        firsts, numbers = distinct(keys_of_terms(terms, np.zeros(1, np.int64)))
        overall, recurs = np.bincount(numbers, weights[rows]), np.bincount(numbers) > 1
        recurring = terms[firsts[recurs]], overall[recurs]

        kept = np.flatnonzero(recurs[numbers] | (terms == EVERY_POST))
        terms, rows, numbers = terms[kept], rows[kept], numbers[kept]
        groups = topics.astype(np.int64)[rows]
        pairs = distinct(keys_of_terms(terms, groups))[1]
        kept = np.flatnonzero((np.bincount(pairs) > 1)[pairs] | (terms == EVERY_POST))
        # Each occurrence carries its part of the term's overall count, so that any of them can be added up.
        shares = overall[numbers[kept]] / np.bincount(pairs, weights[rows])[pairs[kept]]
        rows = rows[kept]
        own, authors = weights[rows].astype(np.float32), posts.authors[rows].astype(np.uint16)
        occurrences = TermCounts(
            groups[kept], terms[kept], own, np.ones_like(own), own * shares.astype(np.float32), own, authors
        )
        return Window(occurrences.summed(), occurrences, rows, *recurring)


@kernel
def _list_terms(bounds: Ints, words: Ints, content: Mask, most: int, terms: Ints, rows: Ints) -> int:
    """Each post's distinct terms, end to end, and the post of each. Returns how many there are."""
    count = 0
    for row in range(len(bounds) - 1):
        start, previous = count, np.int64(0)
        terms[count], rows[count] = EVERY_POST, row
        count += 1
        for at in range(bounds[row], bounds[row + 1]):
            word = np.int64(words[at] + 1) * content[words[at]]
            if word and count - start < most:
                for term in (word << 32, previous << 32 | word if previous else word << 32):
                    is_known = False
                    for earlier in range(np.uint64(start), np.uint64(count)):
                        is_known |= terms[earlier] == term
                    terms[count], rows[count] = term, row
                    count += not is_known
            previous = word
    return count


@kernel
def _vote(numbers: Ints, votes: Floats, voters: Ints, lead: Floats, authors: Ints) -> None:
    for row in range(len(numbers)):
        at = numbers[row]
        margin = lead[at] + votes[row] if authors[at] == voters[row] else lead[at] - votes[row]
        if margin < 0:
            authors[at] = voters[row]
        lead[at] = abs(margin)
