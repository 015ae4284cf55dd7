"""Typical posts of a topic or story."""

from collections import defaultdict

import polars as pl

from mumd.query.lookup import Lookup
from mumd.query.periods import Span
from mumd.query.replies import moment
from mumd.query.stories.counts import StreamCounts
from mumd.query.stories.replies import Example
from mumd.state.profiles.lookup import handles_of
from mumd.state.redis.client import Store
from mumd.state.stories.examples import fields_of, read_examples


def topic_examples(lookup: Lookup, topic: int, span: Span | None = None, count: int = 5) -> list[Example]:
    """Of the posts nearest its centre in each quarter, those with most of its words."""
    counts = StreamCounts(lookup)
    ranks = counts.topic_examples(topic).with_columns(id=-1)
    if span:
        ranks = ranks.filter(pl.col("time").is_between(span.since or 0, span.until or float("inf"), "left"))
    words = counts.catalogue.registry[counts.catalogue.survivor(topic)].words
    weights = {word.lstrip("#"): 1 / (place + 2) for place, word in enumerate(words)}

    def coverage(example: Example) -> float:
        text = (example.text or "").casefold()
        return sum(weight for word, weight in weights.items() if word in text)

    return varied(sorted(examples_of(lookup.store, ranks)[-1], key=coverage, reverse=True), count)


def examples_of(store: Store, ranks: pl.DataFrame) -> defaultdict[int, list[Example]]:
    """By id, the best first. Those of hidden accounts are left out."""
    ranks = ranks.sort(-pl.col("fit"), "key")
    posts = read_examples(store, fields_of(ranks["key"], ranks["id"] < 0))
    handles, examples = handles_of(store, list({post.user for post in posts if post})), defaultdict(list)
    for id, post in zip(ranks["id"], posts, strict=True):
        if post and post.user in handles:
            examples[id].append(Example(post.id, post.user, handles[post.user], moment(post.time), post.text))
    return examples


def varied(examples: list[Example], count: int) -> list[Example]:
    """The first few, with no author or text twice. Those from format 1, which have no text, all stay."""
    chosen: list[Example] = []
    for example in examples:
        if len(chosen) < count and not any(
            example.text and (example.user == other.user or example.text == other.text) for other in chosen
        ):
            chosen.append(example)
    return chosen
