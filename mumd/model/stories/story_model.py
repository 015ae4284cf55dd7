"""Finds each post's story, and learns the stories as it goes."""

from itertools import pairwise

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.parts import Part
from mumd.model.record_arrays import pack, unpack
from mumd.model.scores import NO_STORY
from mumd.model.stories.clusters import SLOTS, StoryClusters
from mumd.model.stories.matching import NO_SLOT
from mumd.model.stories.parameters import STORY
from mumd.model.stories.registry import StoryRegistry
from mumd.model.stories.scores import StoryScores
from mumd.model.stories.terms import NO_TERM, Terms, TermSets
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.views import Event


class StoryModel:
    def __init__(self, lexicon: Lexicon) -> None:
        self._terms, self._clusters = Terms(lexicon), StoryClusters()
        self.registry = StoryRegistry(self._terms, self._clusters)

    def assign(self, posts: Posts, sampled: Mask) -> StoryScores:
        sets, rows = self._term_sets(posts), slice(0, None)
        slots = self._story_slots(self._clusters.match(sets, rows, posts.authors, None))
        return StoryScores(self.registry.ids[slots], self._clusters.fit(sets, rows, slots), sampled)

    def learn(
        self, posts: Posts, sampled: Mask, topics: Ints, gaps: Floats
    ) -> tuple[StoryScores, list[Event]]:
        sets, registry, events = self._term_sets(posts), self.registry, []
        scores = StoryScores(np.empty(len(posts), np.int64), np.empty(len(posts), np.float32), sampled)
        for rows in self._steps(sampled):
            found = self._clusters.match(sets, rows, posts.authors, sampled)
            registry.name_new()
            slots = self._story_slots(found)
            ids = registry.ids[slots]
            if self._clusters.learned == STORY.interval:  # it may merge these clusters, or give them new ids
                slots = self._story_slots(self._maintain()[found])
                ids = np.where(registry.ids[slots] == NO_STORY, ids, registry.ids[slots])
            registry.count(slots, topics[rows])
            if len(began := registry.bursts.count(slots, sampled[rows], gaps[rows])):
                events += registry.announce(slots[began], posts.times[rows][began])
            scores.ids[rows], scores.fit[rows] = ids, self._clusters.fit(sets, rows, slots)
        return scores, events

    def _term_sets(self, posts: Posts) -> TermSets:
        sets = self._terms.sets(posts)
        self._clusters.index.make_room(len(self._terms))
        return sets

    def _steps(self, sampled: Mask) -> list[slice]:
        """The batch, cut at each maintenance step."""
        ends = np.flatnonzero(sampled)[STORY.interval - self._clusters.learned - 1 :: STORY.interval] + 1
        return [slice(*pair) for pair in pairwise([0, *ends.tolist(), len(sampled)]) if pair[0] < pair[1]]

    def _story_slots(self, found: Ints) -> Ints:
        """A post's own cluster, unless that is no story and a story is near."""
        own, near = found[:, 0], found[:, 1]
        slots: Ints = np.where((self.registry.ids[own] == NO_STORY) & (near != NO_SLOT), near, own)
        return slots

    def _maintain(self) -> Ints:
        """Returns the slot that each slot's cluster has now."""
        ended = self._clusters.decay()
        self.registry.end(ended)
        top, taken_over = self._clusters.review()
        self.registry.end(taken_over)
        merged, into = self._clusters.merge(top)
        self.registry.merge(merged, into)
        moved = np.append(np.arange(SLOTS), NO_SLOT)
        moved[ended], moved[merged] = NO_SLOT, into
        return moved

    def save(self) -> Part:
        registry, index, signatures = self.registry, self._clusters.index, self._clusters.signatures.copy()
        chosen = index.worth_saving(signatures["terms"].ravel())
        places = np.zeros(len(self._terms), np.uint32)
        places[chosen] = np.arange(1, len(chosen) + 1)
        places[NO_TERM] = 0
        signatures["terms"] = places[signatures["terms"]]
        arrays = index.save(chosen) | self._clusters.save() | pack("signatures", signatures)
        arrays |= pack("registry", registry.table) | registry.bursts.save() | {"ids": registry.ids.copy()}
        return Part(arrays, {"terms": self._terms.spell(chosen), "next_id": registry.next_id})

    def restore(self, part: Part) -> None:
        registry, numbers = self.registry, self._terms.number(part.facts["terms"])
        self._clusters.index.make_room(len(self._terms))
        self._clusters.index.restore(part.arrays, numbers)
        self._clusters.restore(part.arrays)
        signatures = self._clusters.signatures
        unpack("signatures", signatures, part.arrays)
        signatures["terms"] = np.append(NO_TERM, numbers)[signatures["terms"]]
        unpack("registry", registry.table, part.arrays)
        registry.bursts.restore(part.arrays)
        registry.ids, registry.next_id = part.arrays["ids"].copy(), part.facts["next_id"]
