"""The topics of any text by the stored model."""

import threading
import time
from collections.abc import Sequence

import numpy as np

from mumd.errors import Unavailable
from mumd.model.model import Model, Texts
from mumd.model.scores import NO_STORY, Scores
from mumd.model.text.tokeniser import tokenise
from mumd.query.catalogue import Catalogue
from mumd.query.lookup import Lookup
from mumd.query.replies import TextTopic, TextTopics
from mumd.settings.model import ModelSettings
from mumd.state.models.storage import StoredModel, read_model
from mumd.state.redis.meta import Meta

_RELOAD_SECONDS = 10.0  # a running model changes with every batch, and loading it is not free
_LEAST_FIT = 0.6


class Scorer:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self._lock = lookup, threading.Lock()
        self._loaded: tuple[StoredModel, Model] | None = None
        self._loaded_at = 0.0

    def classify(self, texts: Sequence[str]) -> list[TextTopics]:
        texts = [text.encode(errors="replace").decode() for text in texts]
        with self._lock:  # reading a text adds its words to the lexicon
            model = self._model()
            if not texts:
                return []
            nobody, undated = np.zeros(len(texts), np.uint64), np.full(len(texts), np.nan)
            tokenised = Texts(tokenise(texts), nobody, undated)
            scores, stories = model.score(tokenised)
            fits = model.topics.fit(tokenised.read_with(model.lexicon))
            model.prune()
        catalogue, found = self._lookup.catalogue(), []
        for row, (text, story, fit) in enumerate(
            zip(texts, stories.ids.tolist(), fits.tolist(), strict=True)
        ):
            topics = _topics_of(scores, row, catalogue)
            matches = fit >= _LEAST_FIT and catalogue.registry[topics[0].id].subject
            found.append(TextTopics(text, topics, None if story == NO_STORY else story, fit, matches))
        return found

    def _model(self) -> Model:
        store = self._lookup.store
        meta = Meta.read(store)
        uuid, epoch = meta.text("uuid"), meta.count("epoch")
        if not epoch:
            raise Unavailable("There is no model yet: it is trained once enough posts have been read.")
        known = self._loaded[0] if self._loaded and self._loaded[0].meta.text("uuid") == uuid else None
        is_recent = time.monotonic() - self._loaded_at < _RELOAD_SECONDS
        if self._loaded and known and known.epoch == epoch and is_recent:
            return self._loaded[1]
        stored = read_model(store, known)
        if not self._loaded or not known or stored.meta.counts("version") != known.meta.counts("version"):
            self._loaded = (stored, Model.load(stored.parts, stored.register, ModelSettings()))
        self._loaded_at = time.monotonic()
        return self._loaded[1]


def _topics_of(scores: Scores, row: int, catalogue: Catalogue) -> list[TextTopic]:
    shares: dict[int, float] = {}
    for topic, weight in zip(scores.topics[row].tolist(), scores.weights[row].tolist(), strict=True):
        if weight > 0:
            survivor = catalogue.survivor(topic)
            shares[survivor] = shares.get(survivor, 0.0) + weight
    total, ranked = sum(shares.values()), sorted(shares.items(), key=lambda pair: -pair[1])
    return [TextTopic(topic, catalogue.labels[topic], 100 * share / total) for topic, share in ranked]
