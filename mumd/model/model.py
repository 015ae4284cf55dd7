"""The whole model: lasting topics and passing stories, over one lexicon and one clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import msgspec

from mumd.arrays import Floats, Ints, Keys, Mask
from mumd.model.clock import Clock
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.labels.labeller import Labeller
from mumd.model.parts import Part, Publication
from mumd.model.scores import Scores
from mumd.model.stories.scores import StoryScores
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.text.tokeniser import Tokens
from mumd.model.themes.codebook import Codebook
from mumd.model.themes.hierarchy import ThemeHierarchy
from mumd.model.topics.topic_model import TopicModel
from mumd.model.trends.tracker import Tracker
from mumd.model.views import Event, Topic
from mumd.settings.model import ModelSettings

NEW_WORDS_BEFORE_PRUNING = 400_000  # about 100 MB across the tables that grow with the lexicon
_FIRST_LABELLED = 10_000  # posts


@dataclass(frozen=True)
class Texts:
    """Tokenised posts. Unlike `Posts`, they belong to no lexicon, so any thread can make them."""

    tokens: Tokens
    authors: Keys
    times: Floats

    def __getitem__(self, rows: slice | Ints) -> "Texts":
        return Texts(self.tokens[rows], self.authors[rows], self.times[rows])

    def read_with(self, lexicon: Lexicon) -> Posts:
        return lexicon.read(self.tokens, self.authors, self.times)


class Model:
    def __init__(
        self,
        lexicon: Lexicon,
        topics: TopicModel,
        tracker: Tracker,
        parts: dict[str, Part],
        now: float | None,
        settings: ModelSettings,
    ) -> None:
        self.lexicon, self.topics, self.tracker = lexicon, topics, tracker
        self._labeller, self._themes = Labeller.load(parts, lexicon), ThemeHierarchy.load(parts)
        self._clock, self._settings = Clock(now), settings
        self._most_words = len(lexicon) + NEW_WORDS_BEFORE_PRUNING
        self._events: list[Event] = []
        self._is_new = False

    @classmethod
    def warm_up(
        cls,
        texts: Texts,
        settings: ModelSettings,
        vectors: WordVectors | None,
        codebook: Codebook | None = None,
        register: Sequence[Topic] = (),
        next_story: int = 0,
    ) -> Self:
        """The first model. Its topics are numbered after those of `register`, which become dormant."""
        lexicon, themes = Lexicon(), ThemeHierarchy(codebook or {})
        posts = texts.read_with(lexicon)
        topics = TopicModel.warm_up(posts, lexicon, settings, vectors, register=register)
        if seeds := [entry.words for entry in themes.codebook.values() if entry.words]:
            topics.found(seeds, posts)
        tracker = Tracker.load(Tracker(lexicon).save(), lexicon, next_story)
        model = cls(lexicon, topics, tracker, themes.save(), None, settings)
        model._label_newborns(posts)
        model._is_new = True
        return model

    @classmethod
    def load(
        cls,
        parts: dict[str, Part],
        register: list[Topic],
        settings: ModelSettings,
        now: float | None = None,
        next_story: int = 0,
    ) -> Self:
        return cls(*_layers(parts, register, settings, next_story), parts, now, settings)

    def score(self, texts: Texts) -> tuple[Scores, StoryScores]:
        """Each post's topics and story, with nothing learned."""
        posts = texts.read_with(self.lexicon)
        return self.topics.score(posts), self.tracker.assign(posts)

    def learn(self, texts: Texts) -> tuple[Scores, StoryScores]:
        """Each post's topics and story, once the model has learned from them."""
        posts, gaps = texts.read_with(self.lexicon), self._clock.advance(texts.times)
        scores = self.topics.learn(posts, self._clock.now)
        self._count(posts, scores)
        stories = self.tracker.learn(posts, scores, gaps)
        for event in self.tracker.take_events():
            self._events.append(event)
            if event.kind == "drift":
                self.topics.note_drift(event.detail)
        return scores, stories

    def release(self, texts: Texts, may_wait: Mask) -> Scores:
        """The topics of posts that have waited for a retraining. `learn` saw them when they came."""
        posts = texts.read_with(self.lexicon)
        scores = self.topics.score(posts, may_wait)
        self._count(posts, scores)
        return scores

    def _count(self, posts: Posts, scores: Scores) -> None:
        credited = scores.credited
        self.topics.registry.count(credited, posts.times)
        self._labeller.learn(posts, credited[:, 0])

    def swap_point(self) -> int:
        """The count of posts at which a replay takes the result of a retraining that begins now."""
        return self.topics.posts + self.topics.swap_delay(self._clock.now)

    def retraining_job(self, sample: Texts) -> Part:
        return self.topics.retraining_job(sample.read_with(self.lexicon))

    def adopt(self, result: Part | None, sample: Texts) -> None:
        posts = sample.read_with(self.lexicon)
        if self.topics.adopt(result, posts, self._clock.now):
            self._label_newborns(posts)
            self.tracker.note_swap()
            self._is_new = True

    def _label_newborns(self, posts: Posts) -> None:
        """By the posts that they were found in, since readers see them before they are credited any."""
        register, posts, labeller = self.topics.register(), posts[-_FIRST_LABELLED:], Labeller(self.lexicon)
        if newborns := {topic.id for topic in register if not topic.words and topic.state == "active"}:
            labeller.learn(posts, self.topics.score(posts).credited[:, 0])
            self.topics.registry.update([t for t in labeller.describe(register) if t.id in newborns])

    def publish(self, everything: bool) -> Publication:
        """What stored profiles depend on. With `everything`, also what a restart could do without."""
        new_epoch, self._is_new = self._is_new, False
        everything, registry = everything or new_epoch, self.topics.registry
        parts, register = self.topics.save(), []
        if everything or registry.has_events:
            register = self._labeller.describe(registry.listing(), everything)
            register = self._themes.describe(register, self.topics.embedding.embed_texts)
            registry.update(register)
            parts |= self._labeller.save(everything) | self._themes.save()
        events, self._events = [*registry.take_events(), *self._events], []
        publication = Publication(
            parts=parts,
            register=register,
            events=[e if e.time else msgspec.structs.replace(e, time=self._clock.now) for e in events],
            new_epoch=new_epoch,
            clock=self._clock.now,
            next_story=self.tracker.next_story,
            stories=self.tracker.take_changes(everything),
        )
        if everything:
            publication.parts |= self.tracker.save()
        return publication

    def prune(self) -> None:
        """Drop the words that nothing refers to, if there are many. Call it with nothing unpublished."""
        if len(self.lexicon) > self._most_words:
            parts = self.topics.save_all() | self.tracker.save()
            layers = _layers(parts, self.topics.register(), self._settings, self.tracker.next_story)
            self.lexicon, self.topics, self.tracker = layers
            self._labeller = self._labeller.moved_to(self.lexicon)
            self._most_words = len(self.lexicon) + NEW_WORDS_BEFORE_PRUNING


def _layers(
    parts: dict[str, Part], register: list[Topic], settings: ModelSettings, next_story: int
) -> tuple[Lexicon, TopicModel, Tracker]:
    lexicon = Lexicon()
    topics = TopicModel.load(parts, lexicon, settings, register)
    return lexicon, topics, Tracker.load(parts, lexicon, next_story)
