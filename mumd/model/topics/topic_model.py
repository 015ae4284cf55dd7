"""Scores batches of posts, and learns from them."""

import msgspec
import numpy as np

from mumd.arrays import Floats
from mumd.model.clustering.mixture import Mixture
from mumd.model.embedding import retraining
from mumd.model.embedding.encoder import Embedding
from mumd.model.embedding.word2vec import Corpus, WordVectors, train_word2vec
from mumd.model.parts import Part
from mumd.model.sampling.author_cap import FOR_TOPICS, HeardTexts, fair_rows, founding_rows
from mumd.model.scores import NO_TOPIC, Scores
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.topics.candidates import find_candidates
from mumd.model.topics.components import Components
from mumd.model.topics.first_model import first_mixture, require_texts
from mumd.model.topics.labels import WordCounts
from mumd.model.topics.life_cycle import LifeCycle
from mumd.model.topics.presets import preset_of
from mumd.model.topics.registry import Registry
from mumd.model.topics.schedule import Schedule
from mumd.model.views import Event, Topic
from mumd.settings.model import ModelSettings

TOPICS_A_POST = 3  # every weight that is kept costs memory in Redis
LEAST_WEIGHT = 0.2  # as a share of the post's strongest
MINI_BATCH_POSTS = 2_500  # learned from at a time; more changed nothing but the cost
HALF_LIFE = 10_000  # posts learned from, so that a flood of copies makes the topics forget nothing
_PARTS = ("embedding", "mixture", "schedule", "labels")


class TopicModel:
    def __init__(
        self,
        lexicon: Lexicon,
        settings: ModelSettings,
        embedding: Embedding,
        components: Components,
        schedule: Schedule,
        register: Registry,
    ) -> None:
        self._lexicon, self._settings, self._preset = lexicon, settings, preset_of(settings.preset)
        self._embedding, self._components, self._schedule, self._registry = (
            embedding,
            components,
            schedule,
            register,
        )
        self._words = WordCounts(lexicon)
        self._heard = HeardTexts()
        self._pending: list[Posts] = []
        self._unsaved: set[str] = set()

    @staticmethod
    def warm_up(
        posts: Posts,
        lexicon: Lexicon,
        settings: ModelSettings,
        vectors: WordVectors | None,
        mixture: Mixture | None = None,
    ) -> "TopicModel":
        """The first model, from whichever of its halves are given. `learn` expects the same posts again."""
        preset, fair = preset_of(settings.preset), posts[fair_rows(posts)]
        require_texts(len(fair), "with words in them")
        vectors = vectors or train_word2vec(
            Corpus(fair.bounds, fair.words, lexicon.words), preset, settings.seed
        )
        embedding = Embedding(vectors, lexicon, preset.plain_sums)
        expected_unknown, fair = retraining.expected_unknown(fair.words), posts[founding_rows(posts)]
        fair, points = _known(fair, embedding)
        require_texts(len(fair), "with a word that has a vector")
        mixture = mixture or first_mixture(points, settings.topics, preset, settings.seed)
        register, dates = Registry([]), posts.times[np.isfinite(posts.times)]
        born = float(np.median(dates)) if len(dates) else None
        components = Components.start(
            mixture, np.array([register.enter(None, born) for _ in range(len(mixture))])
        )
        schedule = Schedule(len(posts), len(posts), len(posts), len(fair), expected_unknown)
        topics = TopicModel(lexicon, settings, embedding, components, schedule, register)
        topics._name(fair, points, keep=0)
        topics._unsaved = {"embedding", "mixture", "schedule"}
        return topics

    @staticmethod
    def load(
        parts: dict[str, Part], lexicon: Lexicon, settings: ModelSettings, register: list[Topic]
    ) -> "TopicModel":
        """The stored preset and number of topics win over `settings`, and `register` over the parts."""
        settings = settings.model_copy(update=parts["mixture"].facts)
        schedule = msgspec.convert(parts["schedule"].facts, Schedule)
        preset, entries = preset_of(settings.preset), Registry(register, schedule.posts)
        embedding = Embedding(WordVectors.load(parts["embedding"]), lexicon, preset.plain_sums)
        components = entries.reconcile(Components.load(parts["mixture"], preset.pooling))
        topics = TopicModel(lexicon, settings, embedding, components, schedule, entries)
        if "labels" in parts:
            topics._words.restore(parts["labels"])
        return topics

    @property
    def posts(self) -> int:
        """All that it has been given to learn from."""
        return self._schedule.posts

    def score(self, posts: Posts) -> Scores:
        embedded, mixture = self._embedding.embed(posts), self._components.mixture
        topics, weights, fit = mixture.strongest(
            embedded.vectors, TOPICS_A_POST, self._preset.temperature, LEAST_WEIGHT
        )
        topics = np.append(self._components.ids, NO_TOPIC).astype(np.int32)[topics]
        topics[~embedded.known], weights[~embedded.known] = NO_TOPIC, 0
        return Scores(topics, weights, fit, embedded.unknown, np.zeros(len(posts), np.bool_))

    def learn(self, posts: Posts, now: float | None) -> Scores:
        """Posts gather until there are enough for a mini-batch, whatever the size of the batches."""
        schedule = self._schedule
        if schedule.posts + len(posts) > schedule.taught_at:
            self._pending.append(posts)
        if schedule.step_due(len(posts)):
            mini_batch, self._pending = Posts.join(self._pending), []
            schedule.taught_at = schedule.posts + len(posts)
            self._step(mini_batch, now)
        scores = self.score(posts)
        schedule.count(len(posts), len(posts.words), int(scores.unknown.sum()), now, self._settings)
        self._registry.count(scores.topics[:, 0])
        self._unsaved.add("schedule")
        return scores

    def _step(self, posts: Posts, now: float | None) -> None:
        """A step of EM, a review of the topics and their labels."""
        posts = posts[
            np.sort(fair_rows(posts, FOR_TOPICS, self._heard.news(posts.fingerprints))[:MINI_BATCH_POSTS])
        ]
        posts, points = _known(posts, self._embedding)
        if not len(posts):
            return
        keep = 0.5 ** (len(posts) / HALF_LIFE)
        self._components = self._components.step(points, keep)
        if self._preset.evolves:
            random = np.random.default_rng([self._settings.seed, self._schedule.taught_at])
            candidates = find_candidates(points, posts.authors, self._components.mixture.means, random)
            self._components = self._life_cycle(now).review(candidates)
        self._name(posts, points, keep)
        self._unsaved.add("mixture")

    def _life_cycle(self, now: float | None) -> LifeCycle:
        return LifeCycle(self._components, self._registry, self._settings.topics, now)

    def _name(self, posts: Posts, points: Floats, keep: float) -> None:
        ids = self._components.ids
        self._words.learn(posts, ids[self._components.mixture.likeliest(points)], keep, ids)
        for topic, words in self._words.telling().items():
            self._registry.describe(topic, words)

    def retraining_due(self) -> str | None:
        """Why the embedding should be retrained now, until `adopt` is called. A user's own never is."""
        is_fixed = (
            self._settings.frozen or not self._preset.evolves or not self._embedding.source.outputs.size
        )
        return None if is_fixed else self._schedule.due

    def swap_delay(self, now: float | None) -> int:
        return self._schedule.swap_delay(now)

    def note_drift(self, cause: str) -> None:
        self._schedule.drift = cause
        self._unsaved.add("schedule")

    def retraining_job(self, sample: Posts) -> Part:
        return retraining.job_of(sample, self._lexicon, self._embedding.source, self._settings.seed)

    def adopt(self, result: Part | None, sample: Posts, now: float | None) -> bool:
        """Swaps in what `train` gave, if the topics survive it. None stands for a retraining that failed."""
        self._schedule.restart(now)
        self._unsaved.add("schedule")
        if result is None:
            self._registry.record("retraining_failed", "Retraining failed, so the old embedding stays.", now)
            return False
        posts = sample[founding_rows(sample)[: retraining.CHECKED_POSTS]]
        embedding = Embedding(WordVectors.load(result), self._lexicon, plain_sums=False)
        try:
            swap = retraining.check_swap(
                self._components, self._embedding, embedding, posts, self._schedule.is_young(len(posts))
            )
        except retraining.Unsound as cause:
            self._registry.record("swap_refused", f"The retrained embedding was refused: {cause}.", now)
            return False
        self._embedding, self._components = embedding, swap.components
        self._schedule.expected_unknown = result.facts["expected_unknown"]
        self._registry.record(
            "swap", f"A retrained embedding is in use; {swap.kept:.0%} of posts keep their topic.", now
        )
        if swap.outgrown:
            self._refit(posts, now)
        first_words = [self._registry.entries[topic].first_words for topic in self._components.ids.tolist()]
        self._components = self._life_cycle(now).renumber_moved(
            embedding.embed(self._lexicon.read_words(first_words)).vectors
        )
        self._unsaved |= {"embedding", "mixture"}
        return True

    def _refit(self, posts: Posts, now: float | None) -> None:
        posts, points = _known(posts, self._embedding)
        fresh = first_mixture(points, self._settings.topics, self._preset, self._settings.seed)
        self._components = self._life_cycle(now).refit(fresh)
        self._schedule.founded_on = len(posts)
        self._name(posts, points, keep=0)

    def register(self) -> list[Topic]:
        return self._registry.listing()

    def take_events(self) -> list[Event]:
        return self._registry.take_events()

    def save(self, everything: bool) -> dict[str, Part]:
        """What profiles depend on, if it changed since the last call; with `everything`, the labels too."""
        names, self._unsaved = self._unsaved | ({"labels"} if everything else set()), set()
        return {name: self._part(name) for name in _PARTS if name in names}

    def save_all(self) -> dict[str, Part]:
        return {name: self._part(name) for name in _PARTS}

    def _part(self, name: str) -> Part:
        match name:
            case "embedding":
                return self._embedding.source.save()
            case "mixture":
                return Part(
                    self._components.save().arrays, self._settings.model_dump(include={"preset", "topics"})
                )
            case "schedule":
                return Part(facts=msgspec.to_builtins(self._schedule))
        return self._words.save()


def _known(posts: Posts, embedding: Embedding) -> tuple[Posts, Floats]:
    """The posts that have a known word, and their vectors."""
    embedded = embedding.embed(posts)
    return posts[np.flatnonzero(embedded.known)], embedded.vectors[embedded.known]
