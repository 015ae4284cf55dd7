"""Typical posts of a topic or story: of those that fitted it best, the ones with most of its words."""

from collections import defaultdict

import polars as pl

from mumd.query.lookup import Lookup
from mumd.query.replies import moment
from mumd.query.stories.counts import StreamCounts
from mumd.query.stories.replies import Example
from mumd.state.profiles.lookup import handles_of
from mumd.state.redis.client import Store
from mumd.state.stories import tables
from mumd.state.stories.examples import fields_of, read_examples


def topic_examples(lookup: Lookup, topic: int) -> list[Example]:
    counts = StreamCounts(lookup)
    examples = _read(lookup.store, counts.topic_examples(topic).with_columns(id=-1))[-1]
    words = counts.catalogue.registry[counts.catalogue.survivor(topic)].words
    return _most_typical(examples, words, tables.TOPIC_EXAMPLES)


def story_examples(counts: StreamCounts, ids: list[int]) -> dict[int, list[Example]]:
    examples, entries = _read(counts.store, counts.stories(tables.EXAMPLE_RANKS, ids)), counts.entries(ids)
    return {id: _most_typical(examples[id], entries[id].words, tables.STORY_EXAMPLES) for id in ids}


def _read(store: Store, ranks: pl.DataFrame) -> defaultdict[int, list[Example]]:
    """By id, the best fit first. Those of hidden accounts are left out."""
    ranks = ranks.sort(-pl.col("fit"), "key")
    posts = read_examples(store, fields_of(ranks["key"], ranks["id"] < 0))
    handles, examples = handles_of(store, list({post.user for post in posts if post})), defaultdict(list)
    for id, post in zip(ranks["id"], posts, strict=True):
        if post and post.user in handles:
            examples[id].append(Example(post.id, post.user, handles[post.user], moment(post.time), post.text))
    return examples


def _most_typical(examples: list[Example], words: list[str], count: int) -> list[Example]:
    """No author or text comes twice, except among those from format 1, which have no text."""
    weights = [(word.lstrip("#"), 1 / (place + 2)) for place, word in enumerate(words)]

    def coverage(example: Example) -> float:
        text = (example.text or "").casefold()
        return sum(weight for word, weight in weights if word in text)

    chosen: list[Example] = []
    for one in sorted(examples, key=coverage, reverse=True):
        if not one.text or not any(one.user == other.user or one.text == other.text for other in chosen):
            chosen.append(one)
    return chosen[:count]
