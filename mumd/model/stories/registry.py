"""Gives ids to the clusters that are stories, and describes them for the state."""

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.jit import kernel
from mumd.model.labels.wording import WORDS_SHOWN, label_of
from mumd.model.record_arrays import Records, clear, records
from mumd.model.scores import NO_STORY
from mumd.model.stories.clusters import SLOTS, StoryClusters
from mumd.model.stories.inverted_index import WIDTH, tally
from mumd.model.stories.parameters import STORY
from mumd.model.stories.terms import Terms
from mumd.model.stories.views import Story, StoryChanges
from mumd.model.trends.bursts import BurstDetector
from mumd.model.views import Event


class StoryRegistry:
    def __init__(self, terms: Terms, clusters: StoryClusters) -> None:
        self._terms, self._clusters = terms, clusters
        self.bursts = BurstDetector(SLOTS)
        self.ids = np.full(SLOTS + 1, NO_STORY)  # by slot; NO_SLOT finds the last, which stays empty
        self.next_id = 0
        self.table = records(
            SLOTS,
            posts=np.int64,
            keys=(np.int32, WIDTH),  # its commonest topics
            counts=(np.float32, WIDTH),
            listed=np.int64,
            trended=np.uint8,
            changed=np.uint8,  # since it was last described
        )
        self._first_undescribed = 0  # id
        self._has_new_signatures = False
        self._changes = StoryChanges()

    def name_new(self) -> None:
        new = np.flatnonzero(self._clusters.are_stories & (self.ids[:SLOTS] == NO_STORY))
        self.ids[new], self.table["changed"][new] = self.next_id + np.arange(len(new)), True
        self.next_id += len(new)

    def count(self, slots: Ints, topics: Ints) -> None:
        _count(self.table, slots, topics.astype(np.int64))

    def end(self, slots: Ints) -> None:
        self._describe(slots[self.table["changed"][slots] > 0], self._clusters.signatures)
        self._clear(slots)

    def merge(self, slots: Ints, into: Ints) -> None:
        """It ends each maintenance step."""
        self._has_new_signatures = True
        _merge(self.table, slots, into)
        self.bursts.merge(slots, into)
        named = self.ids[slots] != NO_STORY
        for story, survivor in zip(self.ids[slots[named]].tolist(), into[named].tolist(), strict=True):
            if self.ids[survivor] == NO_STORY:
                self.ids[survivor] = story
            else:
                self._changes.merges.append((story, int(self.ids[survivor])))
        self._clear(slots)
        self.name_new()

    def announce(self, slots: Ints, times: Floats) -> list[Event]:
        """An event for each story among these slots, at the first of its times."""
        firsts = np.sort(np.unique(slots, return_index=True)[1])
        firsts = firsts[self.ids[slots[firsts]] != NO_STORY]
        slots = slots[firsts]
        self.table["trended"][slots] = True
        self._describe(slots, self._clusters.current_signatures(slots))
        return [
            Event(
                "trending",
                f"A story is trending: {label_of(self._changes.stories.get(story, Story()).words)}.",
                story=story,
                time=None if np.isnan(time) else time,
            )
            for story, time in zip(self.ids[slots].tolist(), times[firsts].tolist(), strict=True)
        ]

    def take_changes(self, everything: bool) -> StoryChanges:
        """The stories that ended, merged or trended, and those born before the last maintenance step.

        With `everything`, all that had a post since they were last described.
        """
        first = 0 if everything else self._first_undescribed
        slots = np.flatnonzero(self.table["changed"] & (self.ids[:SLOTS] >= first))
        if everything:
            self._describe(slots, self._clusters.current_signatures(slots))
            self.table["changed"][slots] = False
        elif len(slots) and self._has_new_signatures:
            self._has_new_signatures = False
            signatures = self._clusters.signatures
            self._describe(slots[signatures["posts"][slots] > 0], signatures)
            undescribed = self.ids[slots[signatures["posts"][slots] == 0]]
            self._first_undescribed = int(undescribed.min(initial=self.next_id))
        changes, self._changes = self._changes, StoryChanges()
        return changes

    def _clear(self, slots: Ints) -> None:
        self.ids[slots] = NO_STORY
        for table in (self.table, self.bursts.table, self._clusters.signatures):
            clear(table, slots)

    def _describe(self, slots: Ints, signatures: Records) -> None:
        slots = slots[(self.ids[slots] != NO_STORY) & (signatures["posts"][slots] > 0)]
        if not len(slots):
            return
        table = self.table[slots]
        topics = np.take_along_axis(table["keys"], np.argsort(-table["counts"], kind="stable"), 1).tolist()
        linked = np.count_nonzero(table["counts"] > STORY.topic_share * table["posts"][:, None], axis=1)
        stories = map(
            Story,
            self._spell(signatures["terms"][slots, :WORDS_SHOWN]),
            [row[:count] for row, count in zip(topics, linked.tolist(), strict=True)],
            self.bursts.table["highest"][slots].round(1).tolist(),
            (table["trended"] > 0).tolist(),
        )
        self._changes.stories.update(zip(self.ids[slots].tolist(), stories, strict=True))

    def _spell(self, words: Ints) -> list[list[str]]:
        """A term that was mostly used as a hashtag is spelled as one."""
        terms, numbers = self._clusters.index.terms, words.ravel()
        flat = self._terms.spell(numbers)
        for at in np.flatnonzero(2 * terms["tagged"][numbers] > terms["posts"][numbers]).tolist():
            flat[at] = "#" + flat[at]
        return [list(filter(None, flat[at : at + WORDS_SHOWN])) for at in range(0, len(flat), WORDS_SHOWN)]


@kernel
def _count(table: Records, slots: Ints, topics: Ints) -> None:
    for post in range(len(slots)):
        if slots[post] >= 0:
            table[slots[post]]["changed"] = 1
            table[slots[post]]["posts"] += 1
            if topics[post] >= 0:
                tally(table[slots[post]], topics[post], 1.0)


@kernel
def _merge(table: Records, slots: Ints, into: Ints) -> None:
    for pair in range(len(slots)):
        merged, survivor = table[slots[pair]], table[into[pair]]
        survivor["posts"] += merged["posts"]
        survivor["changed"] = 1
        survivor["trended"] |= merged["trended"]
        for place in range(merged["listed"]):
            tally(survivor, np.int64(merged["keys"][place]), np.float64(merged["counts"][place]))
