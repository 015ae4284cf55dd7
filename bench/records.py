"""What post records cost: bytes, and the CPU time of a commit with Redis's share. No model is involved.

python -m bench.records CORPUS.jsonl.zst [--only bytes past order] [--posts N]
"""

import argparse
import time
from collections import Counter
from contextlib import contextmanager

import numpy as np
import polars as pl
import redis

from bench.tools import fresh_server, report, server_cpu
from mumd.model.parts import Publication
from mumd.model.scores import Scores
from mumd.model.views import Topic
from mumd.records import Batch, OffsetUpdate
from mumd.state.checkpoint.recovery import KnownTombstones
from mumd.state.checkpoint.writer import Checkpoint, CheckpointWriter, FencingToken
from mumd.state.profiles import keys
from mumd.state.profiles.identity import identified
from mumd.state.redis.namespace import prepare
from tests.helpers import open_store

TOPICS, BATCH = 100, 20_000
RECORD_KEYS = (keys.HEADS, keys.PAGES, keys.DIRECTORIES)


@contextmanager
def committing():
    """Yields a client, and a function that commits posts and returns the µs of CPU that each one took."""
    with fresh_server() as url, open_store({"redis": url}) as store, redis.Redis.from_url(url) as client:
        client.config_set("auto-aof-rewrite-percentage", 0)
        prepare(store)
        writer, dice, batches = (
            CheckpointWriter(store, KnownTombstones(), False),
            np.random.default_rng(0),
            [None],
        )
        token = FencingToken(writer.uuid, 0, None)
        writer.commit(
            Checkpoint(token, publication=Publication(register=[Topic(id, "", []) for id in range(TOPICS)]))
        )
        client.hset("mumd:meta", "learner", "bench")

        def commit(posts, size=BATCH):
            spent, server = Counter(), server_cpu(url)
            for some in posts.iter_slices(size):
                frame, zeros = identified(some).with_columns(wordless=False), np.zeros(len(some))
                # Most posts have one topic, as on the real corpora.
                weights = np.where(dice.random((len(some), 1)) < 0.7, [1, 0, 0], [0.6, 0.3, 0.1])
                topics = (dice.integers(TOPICS, size=(len(some), 1)) + np.arange(3)) % TOPICS
                batches.append(str(len(batches)))
                started, batch = time.thread_time(), Batch(some, [OffsetUpdate("bench", *batches[-2:])])
                checkpoint, _ = writer.begin(token._replace(learner="bench"), batch, frame)
                checkpoint.scores, checkpoint.stories = (
                    Scores(topics, weights, zeros, zeros, zeros > 0),
                    np.full(len(some), -1),
                )
                assert writer.commit(checkpoint).scored == len(some)
                spent["worker"] += time.thread_time() - started
            spent["redis"] = server_cpu(url) - server
            return {name: round(1e6 * seconds / len(posts), 2) for name, seconds in spent.items()}

        yield client, commit


def generated(start, authors):
    numbers = pl.int_range(start, start + len(authors), eager=True)
    columns = {
        "id": (numbers * 4096 + 10**18).cast(pl.String),
        "user": pl.Series(authors * 7919 + 10**9).cast(pl.String),
    }
    return pl.DataFrame(
        columns | {"handle": None, "time": 1.6e9 + numbers, "text": "a post"},
        schema_overrides={"handle": pl.String},
    )


def sizes(client, names):
    return sum(client.memory_usage(f"mumd:{key.name}", 0) or 0 for key in names)


def memory(posts):
    """Users with one post show what a user costs, and users with thousands what a post does."""
    with committing() as (client, commit):
        commit(generated(0, np.arange(posts) % (posts // 2000)))
        a_post = sizes(client, RECORD_KEYS) / posts
    with committing() as (client, commit):
        cost = commit(generated(0, np.arange(posts // 4)), 2000)
        a_user = sizes(client, (keys.PROFILES, *RECORD_KEYS)) / (posts // 4) - a_post
    report("bytes", a_post=a_post, a_user=a_user)
    report("µs a post, each by a new user", **cost)


def past(posts):
    """Ten authors add 100 posts each in every commit."""
    with committing() as (_, commit):
        done = 0
        for length in (1000, posts // 100, posts // 10):
            commit(generated(done, np.arange(done, done := max(10 * length, done + 10)) % 10))
            report(
                f"µs a post, after {length:,} by each author",
                **commit(generated(done, np.arange(50_000) % 10), 1000),
            )
            done += 50_000


def order(corpus, posts):
    table = pl.read_ndjson(corpus).head(posts).unique("id", maintain_order=True)
    seconds = pl.col("time").str.to_datetime(time_zone="UTC").dt.epoch("s").cast(pl.Float64)
    table = table.with_columns(time=seconds, handle=pl.lit(None, pl.String))
    orders = {
        "oldest first": table,
        "newest first": table.reverse(),
        "shuffled": table.sample(fraction=1, shuffle=True, seed=0),
    }
    for name, ordered in orders.items():
        with committing() as (client, commit):
            report(
                f"µs a post, {name}", **commit(ordered), bytes_a_post=sizes(client, RECORD_KEYS) / len(table)
            )


def main():
    parts = ["bytes", "past", "order"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--posts", type=int, default=2_000_000)
    args = parser.parse_args()
    if "bytes" in args.only:
        memory(args.posts)
    if "past" in args.only:
        past(args.posts)
    if "order" in args.only:
        order(args.corpus, args.posts)


if __name__ == "__main__":
    main()
