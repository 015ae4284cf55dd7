"""Finds each post's story, and learns the stories as it goes."""

from dataclasses import dataclass, field
from itertools import pairwise

import msgspec
import numpy as np

from mumd.arrays import Ints, Mask
from mumd.model.currents.catalogue import Catalogue
from mumd.model.currents.clusters import ROUND, SLOTS, Clusters
from mumd.model.currents.matching import NO_SLOT
from mumd.model.currents.pace import Moments
from mumd.model.currents.tables import pack, unpack
from mumd.model.currents.terms import NO_TERM, Bags, Terms
from mumd.model.lexicon import Lexicon, Posts
from mumd.model.parts import Part
from mumd.model.scores import NO_STORY
from mumd.model.views import Event, Story


@dataclass(frozen=True)
class Outcome:
    ids: Ints  # each post's story
    events: list[Event] = field(default_factory=list)
    merges: dict[int, int] = field(default_factory=dict)  # the story that each merged story is now part of


class Stories:
    def __init__(self, lexicon: Lexicon) -> None:
        self._terms, self._clusters = Terms(lexicon), Clusters()
        self.catalogue = Catalogue(self._terms, self._clusters)

    def assign(self, posts: Posts) -> Ints:
        return self._ids_of(self._clusters.match(self._bags(posts), slice(0, None), posts.authors, None))

    def learn(self, posts: Posts, heard: Mask, topics: Ints, moments: Moments) -> Outcome:
        bags, outcome = self._bags(posts), Outcome(np.empty(len(posts), np.int64))
        for rows in self._steps(heard):
            found = self._clusters.match(bags, rows, posts.authors, heard)
            self.catalogue.name_new()
            ids = self._ids_of(found)
            found[self.catalogue.ids[found[:, 0]] != NO_STORY, 1] = NO_SLOT
            self.catalogue.ledger.enter(found, posts.authors[rows], moments.times[rows], topics[rows])
            slots = np.where(found[:, 1] == NO_SLOT, found[:, 0], found[:, 1])
            began = self.catalogue.rises.count(slots, heard[rows], moments[rows])
            if self._clusters.learned == ROUND:
                moved = self._tidy(outcome.merges)
                slots, later = moved[slots], self._ids_of(moved[found])
                ids = np.where(later == NO_STORY, ids, later)
            outcome.events.extend(self.catalogue.announce(slots[began], moments.times[rows][began].tolist()))
            outcome.ids[rows] = ids
        return outcome

    def _bags(self, posts: Posts) -> Bags:
        bags = self._terms.bags(posts)
        self._clusters.index.make_room(len(self._terms))
        return bags

    def _steps(self, heard: Mask) -> list[slice]:
        """The batch, cut wherever a round ends."""
        ends = np.flatnonzero(heard)[ROUND - self._clusters.learned - 1 :: ROUND] + 1
        return [slice(*pair) for pair in pairwise([0, *ends.tolist(), len(heard)]) if pair[0] < pair[1]]

    def _ids_of(self, found: Ints) -> Ints:
        ids = self.catalogue.ids[found]
        return np.where(ids[:, 0] == NO_STORY, ids[:, 1], ids[:, 0])

    def _tidy(self, merges: dict[int, int]) -> Ints:
        """Returns the slot that each slot's cluster has now."""
        ended = self._clusters.fade()
        self.catalogue.end(ended)
        survey, merged, into = self._clusters.merge()
        self.catalogue.relabel(self.catalogue.words, survey.top)
        merges |= self.catalogue.merge(merged, into)
        moved = np.append(np.arange(SLOTS), NO_SLOT)
        moved[ended], moved[merged] = NO_SLOT, into
        return moved

    def save(self) -> Part:
        catalogue, index = self.catalogue, self._clusters.index
        chosen = index.worth_saving(catalogue.words.ravel())
        places = np.zeros(len(self._terms), np.uint32)
        places[chosen] = np.arange(1, len(chosen) + 1)
        places[NO_TERM] = 0
        arrays = index.save(chosen) | self._clusters.save() | catalogue.ledger.save()
        arrays |= catalogue.rises.save("rises") | pack("words", places[catalogue.words])
        facts = {"terms": self._terms.spell(chosen), "ended": msgspec.to_builtins(catalogue.ended)}
        return Part(arrays | {"ids": catalogue.ids.copy()}, facts | {"next_id": catalogue.next_id})

    def restore(self, part: Part) -> None:
        catalogue, numbers = self.catalogue, self._terms.number(part.facts["terms"])
        self._clusters.index.make_room(len(self._terms))
        self._clusters.index.restore(part.arrays, numbers)
        self._clusters.restore(part.arrays)
        catalogue.ledger.restore(part.arrays)
        catalogue.rises.restore("rises", part.arrays)
        unpack("words", catalogue.words, part.arrays)
        catalogue.words[:] = np.append(NO_TERM, numbers)[catalogue.words]
        catalogue.ids, catalogue.next_id = part.arrays["ids"].copy(), part.facts["next_id"]
        catalogue.ended = msgspec.convert(part.facts["ended"], list[Story])
