"""Scores batches of posts, and learns from them."""

from collections.abc import Sequence

import msgspec
import numpy as np

from mumd.arrays import Floats, Mask
from mumd.model.clustering.mixture import Mixture
from mumd.model.embedding import retraining
from mumd.model.embedding.corpus import Corpus
from mumd.model.embedding.encoder import Embedding
from mumd.model.embedding.word2vec import train_word2vec
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.parts import Part
from mumd.model.sampling.author_cap import FOR_TOPICS, fair_rows, founding_rows
from mumd.model.sampling.recent_counts import RecentCounts
from mumd.model.scores import NO_TOPIC, Scores
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.topics.components import Components
from mumd.model.topics.first_model import first_mixture, language_mixtures, require_texts
from mumd.model.topics.life_cycle import LifeCycle
from mumd.model.topics.presets import preset_of
from mumd.model.topics.registry import Registry
from mumd.model.topics.schedule import Schedule
from mumd.model.topics.splits import Sample
from mumd.model.views import Topic
from mumd.settings.model import ModelSettings


class TopicParameters:
    topics_a_post = 3  # every weight that is kept costs memory in Redis
    least_weight = 0.2  # as a share of the post's strongest
    mini_batch = 4_000  # posts in a step of EM, at most
    half_life = 10_000  # posts learned from, so that a flood of copies makes the topics forget nothing
    window = 12_000  # the latest posts learned from, in which splits are sought
    reviews_at_swap = 4  # each can double the topics of a new language
    remembered_texts = 1 << 17


_P = TopicParameters
_PARTS = ("embedding", "mixture", "schedule")


class TopicModel:
    def __init__(
        self,
        lexicon: Lexicon,
        settings: ModelSettings,
        embedding: Embedding,
        components: Components,
        schedule: Schedule,
        registry: Registry,
    ) -> None:
        self._lexicon, self._settings, self._preset = lexicon, settings, preset_of(settings.preset)
        self.embedding, self.registry = embedding, registry
        self._components, self._schedule = components, schedule
        self._texts = RecentCounts(_P.remembered_texts)
        self._pending: list[Posts] = []
        self._window: Sample | None = None
        self._unsaved: set[str] = set()

    @staticmethod
    def warm_up(
        posts: Posts,
        lexicon: Lexicon,
        settings: ModelSettings,
        vectors: WordVectors | None,
        mixture: Mixture | None = None,
        register: Sequence[Topic] = (),
    ) -> "TopicModel":
        """The first model, from whichever of its halves are given. `learn` expects the same posts again."""
        preset, trained = preset_of(settings.preset), posts[fair_rows(posts)]
        require_texts(len(trained), "with words in them")
        corpus = Corpus(trained.bounds, trained.words, lexicon.words)
        vectors = vectors or train_word2vec(corpus, preset, settings.seed)
        embedding = Embedding(vectors, lexicon, preset.plain_sums)
        fair, points = _known(posts[founding_rows(posts)], embedding)
        require_texts(len(fair), "with a word that has a vector")
        mixture = mixture or first_mixture(
            points, embedding.languages_of(fair), settings.topics, preset, settings.seed
        )
        registry = Registry(register)
        components = Components.start(mixture, np.array([registry.enter(None, None) for _ in mixture.counts]))
        components = registry.reconcile(components)
        expected_unknown = retraining.expected_unknown(trained, embedding)
        schedule = Schedule(len(posts), len(posts), len(fair), expected_unknown, len(trained.words))
        topics = TopicModel(lexicon, settings, embedding, components, schedule, registry)
        topics._unsaved = set(_PARTS)
        return topics

    @staticmethod
    def load(
        parts: dict[str, Part], lexicon: Lexicon, settings: ModelSettings, register: list[Topic]
    ) -> "TopicModel":
        """The stored preset and number of topics win over `settings`, and `register` over the parts."""
        settings = settings.model_copy(update=parts["mixture"].facts)
        schedule = msgspec.convert(parts["schedule"].facts, Schedule)
        preset, registry = preset_of(settings.preset), Registry(register, schedule.posts)
        embedding = stored_embedding(parts, lexicon)
        components = registry.reconcile(Components.load(parts["mixture"], preset.pooling))
        return TopicModel(lexicon, settings, embedding, components, schedule, registry)

    @property
    def posts(self) -> int:
        """All that it has been given to learn from."""
        return self._schedule.posts

    @property
    def retrains(self) -> bool:
        """A user's own vectors are never retrained."""
        return not self._settings.frozen and self._preset.evolves and self.embedding.source.outputs.size > 0

    def score(self, posts: Posts, may_wait: bool | Mask = True) -> Scores:
        embedded, mixture = self.embedding.embed(posts), self._components.mixture
        topics, weights, fit = mixture.strongest(
            embedded.vectors, _P.topics_a_post, self._preset.temperature, _P.least_weight
        )
        topics = np.append(self._components.ids, NO_TOPIC).astype(np.int32)[topics]
        topics[~embedded.known], weights[~embedded.known] = NO_TOPIC, 0
        waits = ~embedded.understood & may_wait & self.retrains
        return Scores(topics, weights, fit, embedded.unknown, waits)

    def fit(self, posts: Posts) -> Floats:
        """From 0 to 1: a post's cosine with its topic over the usual one, times the share known of its words.

        A cosine alone says too little, since one known word can lie as near to a topic as any post does.
        """
        vectors, mixture = self.embedding.embed(posts).vectors, self._components.mixture
        means = mixture.means[mixture.likeliest(vectors)]
        relative = np.einsum("ij,ij->i", vectors, means) / np.maximum(np.square(means).sum(1), 1e-12)
        fit: Floats = np.clip(relative, 0, 1) * self.embedding.known_shares(posts)
        return fit

    def learn(self, posts: Posts, now: float | None) -> Scores:
        """Posts gather until there are enough for a step of EM, whatever the size of the batches."""
        schedule = self._schedule
        if schedule.posts + len(posts) > schedule.stepped_at:
            self._pending.append(posts)
        if schedule.step_due(len(posts)):
            pending, self._pending = Posts.join(self._pending), []
            schedule.stepped_at = schedule.posts + len(posts)
            new = np.flatnonzero(self._texts.are_new(pending.fingerprints))
            self._step(pending[fair_rows(pending, FOR_TOPICS, new)[: _P.mini_batch]], now)
        scores = self.score(posts)
        credited = ~scores.waits
        tokens, unknown = int(np.diff(posts.bounds) @ credited), int(scores.unknown @ credited)
        schedule.count(len(posts), tokens, unknown, int(scores.waits.sum()), now)
        schedule.check(now, self._settings)
        self._unsaved.add("schedule")
        return scores

    def found(self, seeds: list[list[str]], posts: Posts) -> None:
        """Gives each list of words a topic that stays, if any of them is known."""
        points = _known(posts[founding_rows(posts)], self.embedding)[1]
        for words in seeds:
            if (direction := self.embedding.embed_texts(words).sum(0)).any():
                self._components = self._life_cycle(None).found(words, direction, points)

    def _step(self, posts: Posts, now: float | None, reviews: int = 1) -> None:
        """A step of EM, and a review of the topics."""
        posts, points = _known(posts, self.embedding, unless_waiting=self.retrains)
        if not len(posts):
            return
        self._components = self._components.step(points, keep=0.5 ** (len(posts) / _P.half_life))
        self._unsaved.add("mixture")
        if self._preset.evolves:
            latest = Sample(points, posts.authors)
            self._window = self._window.followed_by(latest, _P.window) if self._window else latest
            random = np.random.default_rng([self._settings.seed, self._schedule.stepped_at])
            for _ in range(reviews):
                self._components = self._life_cycle(now).review(self._window, random)

    def _life_cycle(self, now: float | None) -> LifeCycle:
        return LifeCycle(self._components, self.registry, self._settings.topics, now)

    def retraining_due(self) -> str | None:
        """Why the embedding should be retrained now, until `adopt` is called."""
        return self._schedule.due if self.retrains else None

    def swap_delay(self, now: float | None) -> int:
        return self._schedule.swap_delay(now)

    def note_drift(self, cause: str) -> None:
        self._schedule.drift = cause
        self._unsaved.add("schedule")

    def retraining_job(self, sample: Posts) -> Part:
        return retraining.job_of(sample, self._lexicon, self.embedding.source, self._settings.seed)

    def adopt(self, result: Part | None, sample: Posts, now: float | None) -> bool:
        """Swaps in what `train` gave, if the topics survive it. None stands for a retraining that failed.

        `sample` is what was trained on: the oldest posts first, and those that wait last.
        """
        schedule = self._schedule
        schedule.restart(now)
        self._unsaved.add("schedule")
        if result is None:
            self.registry.record("retraining_failed", "Retraining failed, so the old embedding stays.", now)
            return False
        posts = sample[founding_rows(sample)[: retraining.SwapParameters.checked_posts]]
        embedding = Embedding(WordVectors.load(result), self._lexicon, plain_sums=False)
        try:
            swap = retraining.check_swap(
                self._components, self.embedding, embedding, posts, schedule.is_young(len(posts))
            )
        except retraining.Unsound as cause:
            self.registry.record("swap_refused", f"The retrained embedding was refused: {cause}.", now)
            return False
        self.embedding, self._components = embedding, swap.components
        trained = sample[fair_rows(sample)]
        schedule.expected_unknown = retraining.expected_unknown(trained, embedding)
        schedule.trained_tokens = len(trained.words)
        self.registry.record(
            "swap", f"A retrained embedding is in use; {swap.kept:.0%} of posts keep their topic.", now
        )
        self._refit(posts, swap.outgrown, now)
        latest, self._window = sample[-_P.window :], None
        self._step(latest[fair_rows(latest, FOR_TOPICS)], now, _P.reviews_at_swap)
        self._unsaved |= {"embedding", "mixture"}
        return True

    def _refit(self, posts: Posts, everything: bool, now: float | None) -> None:
        """Finds all the topics anew, or else those of each language that has far too few."""
        posts, points = _known(posts, self.embedding)
        given = points, self.embedding.languages_of(posts), self._settings.topics, self._preset
        before, seed = self._components, self._settings.seed
        if everything:
            self._components = self._life_cycle(now).refit(first_mixture(*given, seed), before.ids)
            self._schedule.founded_on = len(posts)
        else:
            for fresh, replaced in language_mixtures(before.mixture, *given, seed):
                self._components = self._life_cycle(now).refit(fresh, before.ids[replaced])

    def register(self) -> list[Topic]:
        return self.registry.listing()

    def save(self) -> dict[str, Part]:
        """The parts that have changed since the last call."""
        names, self._unsaved = self._unsaved, set()
        return {name: self._part(name) for name in _PARTS if name in names}

    def save_all(self) -> dict[str, Part]:
        return {name: self._part(name) for name in _PARTS}

    def _part(self, name: str) -> Part:
        if name == "embedding":
            return self.embedding.source.save()
        if name == "mixture":
            return Part(
                self._components.save().arrays, self._settings.model_dump(include={"preset", "topics"})
            )
        return Part(facts=msgspec.to_builtins(self._schedule))


def stored_embedding(parts: dict[str, Part], lexicon: Lexicon) -> Embedding:
    preset = preset_of(parts["mixture"].facts["preset"])
    return Embedding(WordVectors.load(parts["embedding"]), lexicon, preset.plain_sums)


def _known(posts: Posts, embedding: Embedding, unless_waiting: bool = False) -> tuple[Posts, Floats]:
    """The posts that have a known word, and their vectors."""
    embedded = embedding.embed(posts)
    rows = np.flatnonzero(embedded.known & (embedded.understood | (not unless_waiting)))
    return posts[rows], embedded.vectors[rows]
