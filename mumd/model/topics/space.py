"""Where words and topics lie, for those who compare them: themes and codebooks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.clustering.kmeans import unit
from mumd.model.embedding.encoder import Embedding
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.parts import Part
from mumd.model.text.lexicon import Lexicon
from mumd.model.topics.components import Components
from mumd.model.topics.presets import preset_of


@dataclass(frozen=True)
class TopicSpace:
    ids: Ints  # the active topics, then the dormant ones
    means: Floats  # topics × dimensions, of unit length
    embedding: Embedding

    @staticmethod
    def load(parts: Mapping[str, Part]) -> "TopicSpace":
        """From the parts named "embedding" and "mixture"."""
        preset, lexicon = preset_of(parts["mixture"].facts["preset"]), Lexicon()
        components = Components.load(parts["mixture"], preset.pooling)
        return TopicSpace(
            np.append(components.ids, components.dormant_ids),
            unit(np.vstack([components.mixture.means, components.dormant_means])),
            Embedding(WordVectors.load(parts["embedding"]), lexicon, preset.plain_sums),
        )

    def embed(self, texts: Sequence[str]) -> Floats:
        """texts × dimensions, of unit length; zero for a text with no known word."""
        return self.embedding.embed_texts(texts)
