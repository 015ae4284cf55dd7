"""Gives ids and labels to the clusters that are stories, and remembers the notable ones after they end."""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from mumd.arrays import Ints, Mask
from mumd.model.currents.clusters import ROUND, SLOTS, Clusters
from mumd.model.currents.ledger import Ledger
from mumd.model.currents.pace import Moments
from mumd.model.currents.tables import pack, unpack
from mumd.model.currents.terms import NO_TERM, Terms
from mumd.model.currents.trending import Rises
from mumd.model.labels import WORDS_SHOWN, label_of
from mumd.model.lexicon import Lexicon, Posts
from mumd.model.parts import Part
from mumd.model.scores import NO_STORY
from mumd.model.views import Event, Story, Trend

NOTABLE = 300  # stories listed though no longer active
_LEAST_NOTABLE = 10  # posts
_ACTIVE = 0.05  # posts lately: about a day after a single post, longer after many
_LONGEST_STEP = 10_000  # posts; the weights in a count of rises must stay finite


@dataclass(frozen=True)
class Outcome:
    ids: Ints  # each post's story
    events: list[Event] = field(default_factory=list)
    merges: dict[int, int] = field(default_factory=dict)  # the story that each merged story became


class Stories:
    def __init__(self, lexicon: Lexicon) -> None:
        self.next_id = 0
        self._terms, self._clusters = Terms(lexicon), Clusters()
        self._ledger, self._rises = Ledger(), Rises(SLOTS)
        self._ids = np.full(SLOTS + 1, NO_STORY)  # by slot; NO_SLOT finds the last, which stays empty
        self._words = np.zeros((SLOTS, WORDS_SHOWN), np.uint32)  # terms, as they were near the story's peak
        self._ended: list[Story] = []

    def assign(self, posts: Posts) -> Ints:
        bags = self._terms.bags(posts)
        self._clusters.index.make_room(len(self._terms))
        found, _ = self._clusters.match(bags, slice(0, None), posts.authors, np.zeros(len(posts), np.bool_))
        return self._ids_of(found)

    def learn(self, posts: Posts, fresh: Mask, topics: Ints, moments: Moments) -> Outcome:
        bags = self._terms.bags(posts)
        self._clusters.index.make_room(len(self._terms))
        outcome, start = Outcome(np.empty(len(posts), np.int64)), 0
        while start < len(posts):
            room = np.flatnonzero(fresh[start : start + _LONGEST_STEP])[ROUND - self._clusters.learned - 1 :]
            rows = slice(start, start + (int(room[0]) + 1 if len(room) else _LONGEST_STEP))
            found, heard = self._clusters.match(bags, rows, posts.authors, fresh)
            self._name_new()
            found[self._ids[found[:, 0]] != NO_STORY, 1] = -1
            self._ledger.enter(found, posts.authors[rows], moments.times[rows], topics[rows])
            slots = np.where(found[:, 1] >= 0, found[:, 1], found[:, 0])
            began = self._rises.count(slots, heard, moments.ticks[rows])
            outcome.ids[rows] = self._ids_of(found)
            if self._clusters.learned == ROUND:
                moved = self._tidy(outcome.merges)
                found, slots = moved[found], moved[slots]
                later = self._ids_of(found)
                outcome.ids[rows] = np.where(later == NO_STORY, outcome.ids[rows], later)
            outcome.events.extend(self._announce(slots[began], moments.times[rows][began].tolist()))
            start = rows.stop
        return outcome

    def listed(self) -> list[Story]:
        """The active stories, busiest first, then the most notable of the rest."""
        slots = np.flatnonzero(self._ids != NO_STORY)
        lately = self._rises.table["lately"][slots]
        slots = slots[np.argsort(-lately, kind="stable")]
        stories = self._describe(
            slots[self._is_active(slots) | self._is_notable(slots)], self._latest_words()
        )
        quiet = _most_notable([story for story in stories if not story.active] + self._ended)
        return [story for story in stories if story.active] + quiet

    def remembered(self) -> Ints:
        return np.concatenate([self._ids[self._ids != NO_STORY], [s.id for s in self._ended]]).astype(
            np.int64
        )

    def trends(self) -> list[Trend]:
        rising = [trend for trend in self._rises.rising() if self._ids[trend[0]] != NO_STORY]
        words = self._spell(self._latest_words()[[slot for slot, *_ in rising]])
        return [
            Trend("story", int(self._ids[slot]), label_of(spelled), posts, expected, rise)
            for (slot, posts, expected, rise), spelled in zip(rising, words, strict=True)
        ]

    def _ids_of(self, found: Ints) -> Ints:
        ids = self._ids[found]
        return np.where(ids[:, 0] == NO_STORY, ids[:, 1], ids[:, 0])

    def _name_new(self) -> None:
        new = np.flatnonzero(self._clusters.are_stories & (self._ids[:SLOTS] == NO_STORY))
        self._ids[new] = self.next_id + np.arange(len(new))
        self.next_id += len(new)

    def _tidy(self, merges: dict[int, int]) -> Ints:
        """Returns the slot that each slot's cluster has now."""
        ended = self._clusters.fade()
        self._remember(ended[self._ids[ended] != NO_STORY])
        survey, merged, into = self._clusters.merge()
        self._words = self._relabelled(survey.top)
        self._ledger.merge(merged, into)
        self._rises.merge(merged, into)
        named = self._ids[merged] != NO_STORY
        for story, heir in zip(self._ids[merged[named]].tolist(), into[named].tolist(), strict=True):
            if self._ids[heir] == NO_STORY:
                self._ids[heir] = story
            else:
                merges[story] = int(self._ids[heir])
        gone, moved = np.concatenate([ended, merged]), np.append(np.arange(SLOTS), -1)
        self._ledger.clear(gone)
        self._ids[gone], self._words[gone], self._rises.table[gone] = NO_STORY, NO_TERM, 0
        self._name_new()
        moved[ended], moved[merged] = -1, into
        return moved

    def _remember(self, slots: Ints) -> None:
        slots = slots[self._is_notable(slots)]
        if len(slots):
            stories = [msgspec.structs.replace(s, active=False) for s in self._describe(slots, self._words)]
            self._ended = _most_notable(self._ended + stories)

    def _is_active(self, slots: Ints) -> Mask:
        active: Mask = self._rises.table["lately"][slots] > _ACTIVE
        return active

    def _is_notable(self, slots: Ints) -> Mask:
        notable: Mask = self._ledger.table["posts"][slots] >= _LEAST_NOTABLE
        if len(self._ended) == NOTABLE:
            notable &= self._rises.table["highest"][slots] > self._ended[-1].rise
        return notable

    def _relabelled(self, top: Ints) -> Ints:
        words = self._words.copy()
        slots = np.flatnonzero((top[:, 0] != NO_TERM) & (self._clusters.near_peak | (words[:, 0] == NO_TERM)))
        words[slots] = top[slots, :WORDS_SHOWN]
        return words

    def _latest_words(self) -> Ints:
        if not self._clusters.learned:
            return self._words
        return self._relabelled(self._clusters.survey(self._ids[:SLOTS] != NO_STORY).top)

    def _spell(self, words: Ints) -> list[list[str]]:
        counts = self._clusters.index.terms[words.ravel()]
        marks = np.where(2 * counts["tagged"] > counts["posts"], "#", "").tolist()
        flat = [mark + term for mark, term in zip(marks, self._terms.spell(words.ravel()), strict=True)]
        return [list(filter(None, flat[at : at + WORDS_SHOWN])) for at in range(0, len(flat), WORDS_SHOWN)]

    def _describe(self, slots: Ints, words: Ints) -> list[Story]:
        table = self._ledger.table[slots]
        columns = zip(
            self._ids[slots].tolist(),
            self._spell(words[slots]),
            table["posts"].tolist(),
            self._ledger.authors(slots).tolist(),
            self._ledger.topics(slots),
            map(_known, table["started"].tolist()),
            map(_known, table["latest"].tolist()),
            self._is_active(slots).tolist(),
            self._rises.table["highest"][slots].round(1).tolist(),
            strict=True,
        )
        return [Story(story, label_of(words), words, *facts) for story, words, *facts in columns]

    def _announce(self, slots: Ints, times: list[float]) -> list[Event]:
        if not len(slots):
            return []
        labels = map(label_of, self._spell(self._latest_words()[slots]))
        return [
            Event("trending", f"A story is trending: {label}.", story=story, time=_known(time))
            for story, label, time in zip(self._ids[slots].tolist(), labels, times, strict=True)
            if story != NO_STORY
        ]

    def save(self) -> Part:
        index = self._clusters.index
        index.make_room(len(self._terms))
        chosen = index.worth_saving(self._words.ravel())
        places = np.zeros(len(self._terms), np.uint32)
        places[chosen] = np.arange(1, len(chosen) + 1)
        places[NO_TERM] = 0
        arrays = index.save(chosen) | self._clusters.save() | self._ledger.save() | self._rises.save("rises")
        arrays |= pack("words", places[self._words]) | {"ids": self._ids.copy()}
        facts = {"terms": self._terms.spell(chosen), "ended": msgspec.to_builtins(self._ended)}
        return Part(arrays, facts | {"next_id": self.next_id})

    def restore(self, part: Part) -> None:
        numbers = self._terms.number(part.facts["terms"])
        self._clusters.index.make_room(len(self._terms))
        self._clusters.index.restore(part.arrays, numbers)
        self._clusters.restore(part.arrays)
        self._ledger.restore(part.arrays)
        self._rises.restore("rises", part.arrays)
        unpack("words", self._words, part.arrays)
        self._words[:] = np.append(NO_TERM, numbers)[self._words]
        self._ids, self.next_id = part.arrays["ids"].copy(), part.facts["next_id"]
        self._ended = msgspec.convert(part.facts["ended"], list[Story])


def _most_notable(stories: list[Story]) -> list[Story]:
    return sorted(stories, key=lambda story: (-story.rise, -story.posts))[:NOTABLE]


def _known(time: float) -> float | None:
    return None if np.isnan(time) else time
