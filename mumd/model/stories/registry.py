"""Gives ids and labels to the clusters that are stories, and remembers the notable ones after they end."""

from bisect import insort

import msgspec
import numpy as np

from mumd.arrays import Ints, Mask
from mumd.model.record_arrays import clear
from mumd.model.scores import NO_STORY
from mumd.model.stories.clusters import SLOTS, StoryClusters
from mumd.model.stories.statistics import StoryStatistics
from mumd.model.stories.terms import NO_TERM, Terms
from mumd.model.topics.labels import WORDS_SHOWN, label_of
from mumd.model.trends.pace import known
from mumd.model.trends.trending import Rises
from mumd.model.views import Event, Story, Trend

NOTABLE = 300  # stories that stay listed when they are no longer active
_LEAST_NOTABLE = 10  # posts
_ACTIVE = 0.05  # posts lately: about a day after a single post, longer after many


class StoryRegistry:
    def __init__(self, terms: Terms, clusters: StoryClusters) -> None:
        self._terms, self._clusters = terms, clusters
        self.statistics, self.rises = StoryStatistics(), Rises(SLOTS)
        self.ids = np.full(SLOTS + 1, NO_STORY)  # by slot; NO_SLOT finds the last, which stays empty
        self.next_id = 0
        self.words = np.zeros((SLOTS, WORDS_SHOWN), np.uint32)  # terms, as they were near the story's peak
        self.ended: list[Story] = []  # most notable first

    def name_new(self) -> None:
        new = np.flatnonzero(self._clusters.are_stories & (self.ids[:SLOTS] == NO_STORY))
        self.ids[new] = self.next_id + np.arange(len(new))
        self.next_id += len(new)

    def end(self, slots: Ints) -> None:
        notable = slots[self._are_notable(slots)]
        for story in self._describe(notable, self.words) if len(notable) else []:
            insort(self.ended, msgspec.structs.replace(story, active=False), key=_obscurity)
        del self.ended[NOTABLE:]
        self._clear(slots)

    def merge(self, slots: Ints, into: Ints) -> dict[int, int]:
        """Returns the story that each merged story is now part of."""
        self.statistics.merge(slots, into)
        self.rises.merge(slots, into)
        merges, named = {}, self.ids[slots] != NO_STORY
        for story, heir in zip(self.ids[slots[named]].tolist(), into[named].tolist(), strict=True):
            if self.ids[heir] == NO_STORY:
                self.ids[heir] = story
            else:
                merges[story] = int(self.ids[heir])
        self._clear(slots)
        self.name_new()
        return merges

    def relabel(self, words: Ints, top: Ints) -> None:
        """A fading story keeps its words: its last posts are mostly strays."""
        slots = np.flatnonzero((top[:, 0] != NO_TERM) & (self._clusters.near_peak | (words[:, 0] == NO_TERM)))
        words[slots] = top[slots, :WORDS_SHOWN]

    def listed(self) -> list[Story]:
        """The active stories, busiest first, then the most notable of the rest."""
        slots = np.flatnonzero(self.ids != NO_STORY)
        slots = slots[np.argsort(-self.rises.table["lately"][slots], kind="stable")]
        slots = slots[self._are_active(slots) | self._are_notable(slots)]
        stories = self._describe(slots, self._latest_words(slots))
        quiet = sorted([story for story in stories if not story.active] + self.ended, key=_obscurity)
        return [story for story in stories if story.active] + quiet[:NOTABLE]

    def remembered(self) -> Ints:
        """The ids of all stories that are listed, or may yet be."""
        return np.append(self.ids[self.ids != NO_STORY], np.array([story.id for story in self.ended], int))

    def trends(self) -> list[Trend]:
        rising = {
            slot: figures for slot, figures in self.rises.rising().items() if self.ids[slot] != NO_STORY
        }
        labels = self._labels(np.array(list(rising), int))
        return [Trend("story", int(self.ids[slot]), labels[slot], *rising[slot]) for slot in rising]

    def announce(self, slots: Ints, times: list[float]) -> list[Event]:
        firsts: dict[int, float] = {}
        for slot, time in zip(slots.tolist(), times, strict=True):
            if self.ids[slot] != NO_STORY:
                firsts.setdefault(slot, time)
        labels = self._labels(np.array(list(firsts), int))
        return [
            Event("trending", f"A story is trending: {labels[slot]}.", None, int(self.ids[slot]), known(time))
            for slot, time in firsts.items()
        ]

    def _clear(self, slots: Ints) -> None:
        self.ids[slots] = NO_STORY
        for table in (self.words, self.rises.table, self.statistics.table, self.statistics.registers):
            clear(table, slots)

    def _are_active(self, slots: Ints) -> Mask:
        active: Mask = self.rises.table["lately"][slots] > _ACTIVE
        return active

    def _are_notable(self, slots: Ints) -> Mask:
        notable: Mask = (self.ids[slots] != NO_STORY) & (
            self.statistics.table["posts"][slots] >= _LEAST_NOTABLE
        )
        if len(self.ended) == NOTABLE:
            notable &= self.rises.table["highest"][slots] >= self.ended[-1].rise
        return notable

    def _latest_words(self, slots: Ints) -> Ints:
        """`words`, brought up to date for these slots. Looking must not change what is learned."""
        if not self._clusters.learned:
            return self.words
        words, wanted = self.words.copy(), np.zeros(SLOTS, np.bool_)
        wanted[slots] = True
        self.relabel(words, self._clusters.top_terms(wanted).terms)
        return words

    def _labels(self, slots: Ints) -> dict[int, str]:
        words = self._spell(self._latest_words(slots)[slots]) if len(slots) else []
        return dict(zip(slots.tolist(), map(label_of, words), strict=True))

    def _spell(self, words: Ints) -> list[list[str]]:
        terms, numbers = self._clusters.index.terms, words.ravel()
        marks = np.where(2 * terms["tagged"][numbers] > terms["posts"][numbers], "#", "").tolist()
        flat = [mark + term for mark, term in zip(marks, self._terms.spell(numbers), strict=True)]
        return [list(filter(None, flat[at : at + WORDS_SHOWN])) for at in range(0, len(flat), WORDS_SHOWN)]

    def _describe(self, slots: Ints, words: Ints) -> list[Story]:
        facts, rises = self.statistics.table.take(slots), self.rises.table.take(slots)
        columns = zip(
            self.ids[slots].tolist(),
            self._spell(words[slots]),
            facts["posts"].tolist(),
            self.statistics.authors(slots).tolist(),
            self.statistics.topics(slots),
            map(known, facts["started"].tolist()),
            map(known, facts["latest"].tolist()),
            self._are_active(slots).tolist(),
            rises["highest"].round(1).tolist(),
            map(known, np.where(rises["highest"] > 0, rises["peaked"], np.nan).tolist()),
            strict=True,
        )
        return [Story(story, label_of(words), words, *rest) for story, words, *rest in columns]


def _obscurity(story: Story) -> tuple[float, int]:
    return -story.rise, -story.posts
