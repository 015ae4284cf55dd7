"""Gives each topic its theme."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest

import msgspec
import numpy as np

from mumd.arrays import Floats
from mumd.model.clustering.kmeans import unit
from mumd.model.labels.wording import stem_of
from mumd.model.parts import Part
from mumd.model.themes.codebook import OTHER, Codebook, Embed, themes_by_codebook, word_weights
from mumd.model.views import Topic, survivor_of

THEMES_PART = "themes"
_FEWEST, _MOST = 12, 25  # themes: few enough to read at a glance
_TERMS_IN_NAME = 3
_LEAST_LIKENESS = 0.3  # the cosine of a topic's words with those of the rest of its theme
_REFIT_SHARE = 0.2  # of topics that were not in the last clustering; until then, themes keep their topics


@dataclass
class ThemeHierarchy:
    codebook: Codebook = field(default_factory=dict)
    clusters: dict[int, int] = field(default_factory=dict)  # by topic id, as of the last clustering

    @staticmethod
    def load(parts: Mapping[str, Part]) -> "ThemeHierarchy":
        facts = parts[THEMES_PART].facts if THEMES_PART in parts else {}
        return msgspec.convert(facts, ThemeHierarchy, str_keys=True)

    def save(self) -> dict[str, Part]:
        return {THEMES_PART: Part(facts=msgspec.to_builtins(self, str_keys=True))}

    def describe(self, registry: Sequence[Topic], embed: Embed) -> list[Topic]:
        """The labelled topics, with their themes. A merged topic has its survivor's."""
        by_id = {topic.id: topic for topic in registry}
        topics = sorted((t for t in registry if t.merged_into is None), key=lambda topic: -topic.posts)
        embed = _embedded_at_once([word for topic in topics for word in topic.words], embed)
        if self.codebook:
            themes = themes_by_codebook(self.codebook, topics, embed)
            listed = {t: name for name, entry in self.codebook.items() for t in entry.topics if t in by_id}
            themes |= {survivor_of(topic, by_id): name for topic, name in listed.items()} | listed
        else:
            themes = _named(self._clustered([t for t in topics if t.subject and t.words], embed))
        return [
            msgspec.structs.replace(t, theme=themes.get(survivor_of(t.id, by_id), OTHER)) for t in registry
        ]

    def _clustered(self, topics: list[Topic], embed: Embed) -> list[list[Topic]]:
        """Ward's method on the topics' words. Between clusterings, a new topic joins the nearest theme."""
        if len(topics) <= _FEWEST:
            return [[topic] for topic in topics]
        points = unit(np.array([word_weights(len(topic.words)) @ embed(topic.words) for topic in topics]))
        clusters = np.array([self.clusters.get(topic.id, -1) for topic in topics])
        is_new, known = clusters < 0, np.unique(clusters[clusters >= 0])
        if is_new.mean() > _REFIT_SHARE or len(known) < _FEWEST:
            from scipy.cluster.hierarchy import cut_tree, ward  # slow to import, and seldom needed

            clusters = cut_tree(ward(points), int(np.clip(2.2 * len(topics) ** 0.5, _FEWEST, _MOST)))[:, 0]
            self.clusters = dict(zip((topic.id for topic in topics), clusters.tolist(), strict=True))
        else:
            centres = unit(np.array([points[clusters == cluster].sum(0) for cluster in known]))
            clusters[is_new] = known[(points[is_new] @ centres.T).argmax(1)]
        # Ward's method puts every topic somewhere, so one that is unlike the rest of its theme stands alone.
        rests = ((clusters[:, None] == clusters) & ~np.eye(len(topics), dtype=bool)) @ points
        strays = np.flatnonzero((points * unit(rests)).sum(1) < _LEAST_LIKENESS)
        clusters[strays] = -1 - strays
        members = defaultdict(list)
        for topic, cluster in zip(topics, clusters.tolist(), strict=True):
            members[cluster].append(topic)
        return sorted(members.values(), key=lambda theme: -sum(topic.posts for topic in theme))[:_MOST]


def _named(themes: list[list[Topic]]) -> dict[int, str]:
    """A name has the first term of each of the theme's largest topics. No term is in two names."""
    taken, names = {OTHER}, dict[int, str]()
    for topics in themes:
        terms = chain.from_iterable(zip_longest(*(topic.label.split(", ") for topic in topics)))
        by_stem: dict[str, str] = {}
        for term in terms:
            if term and term not in taken:
                by_stem.setdefault(stem_of(term), term)
        chosen = list(by_stem.values())[:_TERMS_IN_NAME]
        taken.update(chosen)
        names |= dict.fromkeys((t.id for t in topics), " · ".join(chosen) or f"topic {topics[0].id}")
    return names


def _embedded_at_once(words: list[str], embed: Embed) -> Embed:
    """Each call of `embed` has a fixed cost, which hundreds of topics would each pay."""
    vectors: dict[str, Floats] = dict(zip(words, embed(words), strict=True)) if words else {}
    return lambda some: np.array([vectors[w] for w in some]) if vectors.keys() >= set(some) else embed(some)
