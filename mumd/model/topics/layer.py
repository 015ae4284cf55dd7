"""Scores batches of posts, and learns from them."""

from dataclasses import replace

import msgspec
import numpy as np

from mumd.arrays import Floats, Ints
from mumd.errors import TooLittleText
from mumd.model.embedding import Embedding
from mumd.model.kmeans import KMeans, sums_by
from mumd.model.labels import WordCounts, label_of
from mumd.model.lexicon import Lexicon, Posts
from mumd.model.mixture import Mixture
from mumd.model.parts import Part
from mumd.model.recipe import recipe_of
from mumd.model.scores import NO_TOPIC, Scores
from mumd.model.topics.register import Register
from mumd.model.topics.retraining import job_of
from mumd.model.topics.schedule import Schedule
from mumd.model.views import Event, Topic
from mumd.model.voices import HeardTexts, fair_rows
from mumd.model.word2vec import Corpus, WordVectors, train_word2vec
from mumd.settings.model import ModelSettings


class Topics:
    def __init__(
        self,
        lexicon: Lexicon,
        settings: ModelSettings,
        vectors: WordVectors,
        mixture: Mixture,
        ids: Ints,
        schedule: Schedule,
        register: Register,
    ) -> None:
        self._lexicon, self._settings, self._recipe = lexicon, settings, recipe_of(settings.preset)
        self._embedding = Embedding(vectors, lexicon, self._recipe.plain_sums)
        self._mixture, self._ids, self._schedule, self._register = mixture, ids, schedule, register
        self._words = WordCounts(lexicon)
        self._heard = HeardTexts()
        self._waiting: list[Posts] = []
        self._changed: set[str] = set()

    @staticmethod
    def warm_up(
        posts: Posts, lexicon: Lexicon, settings: ModelSettings, vectors: WordVectors | None
    ) -> "Topics":
        recipe, count = recipe_of(settings.preset), len(posts)
        posts = posts[fair_rows(posts)]
        if len(posts) < 10:
            raise TooLittleText(
                f"Topics need at least 10 different texts, and there are {len(posts)} so far."
            )
        vectors = vectors or train_word2vec(
            Corpus(posts.bounds, posts.words, lexicon.words), recipe, settings.seed
        )
        embedded = Embedding(vectors, lexicon, recipe.plain_sums).embed(posts)
        points = embedded.vectors[embedded.known]
        clusters = KMeans(points, settings.seed).fit(min(settings.topics or 64, len(points) // 5))
        mixture = Mixture.start(points, clusters.labels, recipe.pooling)
        register = Register([])
        ids = np.array([register.enter(None) for _ in range(len(mixture))], np.int32)
        schedule = Schedule(count, count, float(embedded.unknown.sum() / len(posts.words)))
        topics = Topics(lexicon, settings, vectors, mixture, ids, schedule, register)
        topics._study(posts)
        topics._changed = {"embedding", "mixture", "schedule"}
        return topics

    def score(self, posts: Posts) -> Scores:
        embedded = self._embedding.embed(posts)
        best, weights = self._mixture.strongest(embedded.vectors, 3, self._recipe.temperature, 0.15)
        fit = np.einsum("ij,ij->i", embedded.vectors, self._mixture.means.astype(np.float32)[best[:, 0]])
        best[~embedded.known], weights[~embedded.known] = -1, 0
        return Scores(
            np.append(self._ids, np.int32(NO_TOPIC))[best], weights, embedded.vectors, fit, embedded.unknown
        )

    def learn(self, posts: Posts, now: float | None) -> Scores:
        self._waiting.append(posts)
        if sum(map(len, self._waiting)) >= 4000:
            waiting, self._waiting = Posts.join(self._waiting), []
            waiting = waiting[self._heard.news(waiting.prints)]
            self._study(waiting[fair_rows(waiting)[:1000]])
        scores = self.score(posts)
        self._schedule.count(len(posts), len(posts.words), int(scores.unknown.sum()), now, self._settings)
        self._changed.add("schedule")
        return scores

    def _study(self, posts: Posts) -> None:
        scores = self.score(posts)
        if scores.scored.any():
            keep = 0.5 ** (len(posts) / 15_000)
            self._mixture = self._mixture.step(scores.vectors[scores.scored], keep)
            self._words.learn(posts[np.flatnonzero(scores.scored)], scores.topics[scores.scored, 0], keep)
            self._changed.add("mixture")

    def retraining_due(self) -> str | None:
        return (
            None if self._settings.frozen or not self._embedding.source.outputs.size else self._schedule.due
        )

    def note_drift(self, cause: str) -> None:
        self._schedule.drift = cause

    def retraining_job(self, sample: Posts) -> Part:
        return job_of(
            sample, self._lexicon, self._embedding.source, self._settings.preset, self._settings.seed
        )

    def adopt(self, result: Part | None, sample: Posts, now: float | None) -> bool:
        self._changed.add("schedule")
        if result is None:
            self._schedule.restart(self._schedule.expected_unknown, now)
            self._register.events.append(
                Event("retraining_failed", "Retraining failed; the old model stays.", time=now)
            )
            return False
        posts = sample[fair_rows(sample)[:20_000]]
        embedding = Embedding(WordVectors.load(result), self._lexicon, self._recipe.plain_sums)
        old, new = self._embedding.embed(posts), embedding.embed(posts)
        labels = self._mixture.strongest(old.vectors, 1, 1, 1.0)[0][:, 0]
        moved: Floats = sums_by(labels, new.vectors - old.vectors, len(self._ids))
        means = self._mixture.means + moved / (np.bincount(labels, minlength=len(self._ids))[:, None] + 5)
        self._embedding, self._mixture = embedding, replace(self._mixture, means=means)
        self._schedule.restart(float(new.unknown.sum() / len(posts.words)), now)
        self._register.events.append(Event("swap", "The retrained embedding is in use.", time=now))
        self._changed |= {"embedding", "mixture"}
        return True

    def register(self) -> list[Topic]:
        for topic, share in zip(self._ids.tolist(), self._mixture.shares.tolist(), strict=True):
            if words := self._words.words_of(topic):
                self._register.amend(topic, label=label_of(words), words=words, recent=100 * share)
        return list(self._register.entries.values())

    def take_events(self) -> list[Event]:
        events, self._register.events = self._register.events, []
        return events

    def save(self, everything: bool) -> dict[str, Part]:
        changed, self._changed = self._changed, set()
        return {name: self._part(name) for name in sorted(changed) + ["labels"] * everything}

    def save_all(self) -> dict[str, Part]:
        return {name: self._part(name) for name in ("embedding", "mixture", "schedule", "labels")}

    def _part(self, name: str) -> Part:
        if name == "embedding":
            return self._embedding.source.save()
        if name == "schedule":
            return Part(facts=msgspec.to_builtins(self._schedule))
        if name == "labels":
            return self._words.save()
        arrays = {name: getattr(self._mixture, name).copy() for name in ("counts", "means", "spreads")}
        return Part(arrays | {"ids": self._ids.copy()}, {"preset": self._settings.preset})

    @staticmethod
    def load(
        parts: dict[str, Part], lexicon: Lexicon, settings: ModelSettings, register: list[Topic]
    ) -> "Topics":
        arrays = parts["mixture"].arrays
        settings = settings.model_copy(update=parts["mixture"].facts)
        mixture = Mixture(
            arrays["counts"], arrays["means"], arrays["spreads"], recipe_of(settings.preset).pooling
        )
        schedule = msgspec.convert(parts["schedule"].facts, Schedule)
        topics = Topics(
            lexicon,
            settings,
            WordVectors.load(parts["embedding"]),
            mixture,
            arrays["ids"],
            schedule,
            Register(register),
        )
        if "labels" in parts:
            topics._words.restore(parts["labels"])
        return topics
