"""Finds each post's story, and learns the stories as it goes."""

from dataclasses import dataclass, field
from itertools import pairwise

import msgspec
import numpy as np

from mumd.arrays import Ints, Mask
from mumd.model.parts import Part
from mumd.model.record_arrays import pack, unpack
from mumd.model.scores import NO_STORY
from mumd.model.stories.clusters import SLOTS, StoryClusters
from mumd.model.stories.matching import NO_SLOT
from mumd.model.stories.parameters import STORY
from mumd.model.stories.registry import StoryRegistry
from mumd.model.stories.terms import NO_TERM, Terms, TermSets
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.trends.pace import Moments
from mumd.model.views import Event, Story


@dataclass(frozen=True)
class LearnedStories:
    ids: Ints  # each post's story
    events: list[Event] = field(default_factory=list)
    merges: dict[int, int] = field(default_factory=dict)  # the story that each merged story is now part of


class StoryModel:
    def __init__(self, lexicon: Lexicon) -> None:
        self._terms, self._clusters = Terms(lexicon), StoryClusters()
        self.registry = StoryRegistry(self._terms, self._clusters)

    def assign(self, posts: Posts) -> Ints:
        return self._ids_of(self._clusters.match(self._sets(posts), slice(0, None), posts.authors, None))

    def learn(self, posts: Posts, sampled: Mask, topics: Ints, moments: Moments) -> LearnedStories:
        sets, outcome = self._sets(posts), LearnedStories(np.empty(len(posts), np.int64))
        for rows in self._steps(sampled):
            found = self._clusters.match(sets, rows, posts.authors, sampled)
            self.registry.name_new()
            ids = self._ids_of(found)
            found[self.registry.ids[found[:, 0]] != NO_STORY, 1] = NO_SLOT
            self.registry.statistics.enter(found, posts.authors[rows], moments.times[rows], topics[rows])
            slots = np.where(found[:, 1] == NO_SLOT, found[:, 0], found[:, 1])
            began = self.registry.rises.count(slots, sampled[rows], moments[rows])
            if self._clusters.learned == STORY.interval:
                moved = self._maintain(outcome.merges)
                slots, later = moved[slots], self._ids_of(moved[found])
                ids = np.where(later == NO_STORY, ids, later)
            outcome.events.extend(self.registry.announce(slots[began], moments.times[rows][began].tolist()))
            outcome.ids[rows] = ids
        return outcome

    def _sets(self, posts: Posts) -> TermSets:
        sets = self._terms.sets(posts)
        self._clusters.index.make_room(len(self._terms))
        return sets

    def _steps(self, sampled: Mask) -> list[slice]:
        """The batch, cut at each maintenance step."""
        ends = np.flatnonzero(sampled)[STORY.interval - self._clusters.learned - 1 :: STORY.interval] + 1
        return [slice(*pair) for pair in pairwise([0, *ends.tolist(), len(sampled)]) if pair[0] < pair[1]]

    def _ids_of(self, found: Ints) -> Ints:
        ids = self.registry.ids[found]
        return np.where(ids[:, 0] == NO_STORY, ids[:, 1], ids[:, 0])

    def _maintain(self, merges: dict[int, int]) -> Ints:
        """Returns the slot that each slot's cluster has now."""
        ended = self._clusters.decay()
        self.registry.end(ended)
        top, merged, into = self._clusters.merge()
        self.registry.relabel(self.registry.words, top.terms)
        merges |= self.registry.merge(merged, into)
        moved = np.append(np.arange(SLOTS), NO_SLOT)
        moved[ended], moved[merged] = NO_SLOT, into
        return moved

    def save(self) -> Part:
        registry, index = self.registry, self._clusters.index
        chosen = index.worth_saving(registry.words.ravel())
        places = np.zeros(len(self._terms), np.uint32)
        places[chosen] = np.arange(1, len(chosen) + 1)
        places[NO_TERM] = 0
        arrays = index.save(chosen) | self._clusters.save() | registry.statistics.save()
        arrays |= registry.rises.save("rises") | pack("words", places[registry.words])
        facts = {"terms": self._terms.spell(chosen), "ended": msgspec.to_builtins(registry.ended)}
        return Part(arrays | {"ids": registry.ids.copy()}, facts | {"next_id": registry.next_id})

    def restore(self, part: Part) -> None:
        registry, numbers = self.registry, self._terms.number(part.facts["terms"])
        self._clusters.index.make_room(len(self._terms))
        self._clusters.index.restore(part.arrays, numbers)
        self._clusters.restore(part.arrays)
        registry.statistics.restore(part.arrays)
        registry.rises.restore("rises", part.arrays)
        unpack("words", registry.words, part.arrays)
        registry.words[:] = np.append(NO_TERM, numbers)[registry.words]
        registry.ids, registry.next_id = part.arrays["ids"].copy(), part.facts["next_id"]
        registry.ended = msgspec.convert(part.facts["ended"], list[Story])
