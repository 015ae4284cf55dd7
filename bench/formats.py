"""The speed and memory of each input format.

    python -m bench.formats CORPUS.jsonl.zst SAMPLES_FOLDER TOOLS_FOLDER

SAMPLES_FOLDER holds real records (v1-stream.json, gnip.json, v2-flat.jsonl, snscrape.json). They are
refilled with the corpus's posts, so that each is as large as a real one. TOOLS_FOLDER holds baseline.py.
"""

import argparse
import itertools
import json
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import polars as pl

from bench.tools import MUMD, fresh_server, measure, report, script
from mumd.consumers.files.source import FileSource
from mumd.settings.inputs import InputSettings


def v1(record, post):
    text = {"text": post["text"][:140], "extended_tweet": {"full_text": post["text"]}}
    shared = {"retweeted_status": record["retweeted_status"] | text} if "retweeted_status" in record else {}
    own = {
        "id_str": post["id"],
        "created_at": post["ctime"],
        "user": record["user"] | {"id_str": post["user"]},
    }
    return record | text | shared | own


def gnip(record, post):
    own = {
        "id": post["id"],
        "verb": "post",
        "postedTime": post["time"],
        "long_object": {"body": post["text"]},
    }
    return record | own | {"actor": record["actor"] | {"id": post["user"]}}


def v2(record, post):
    references = [other | {"text": post["text"]} for other in record.get("referenced_tweets", [])]
    own = {"id": post["id"], "author_id": post["user"], "created_at": post["time"], "text": post["text"]}
    return record | own | {"referenced_tweets": references}


def snscrape(record, post):
    own = {"id": int(post["id"]), "date": post["time"], "content": post["text"]}
    return record | own | {"user": record["user"] | {"id": post["user"]}}


def jetstream(_, post):
    content = {
        "$type": "app.bsky.feed.post",
        "createdAt": post["time"],
        "langs": ["en"],
        "text": post["text"],
    }
    commit = {
        "operation": "create",
        "collection": "app.bsky.feed.post",
        "rkey": post["id"],
        "record": content,
    }
    return {"did": post["user"], "time_us": post["time_us"], "kind": "commit", "commit": commit}


def mastodon(_, post):
    own = {"uri": post["id"], "created_at": post["time"], "content": f"<p>{post['text']}</p>"}
    return own | {"account": {"acct": post["user"], "url": "https://one.example/"}}


def graphql(_, post):
    author = {"user_results": {"result": {"rest_id": post["user"], "core": {"screen_name": post["user"]}}}}
    legacy = {"created_at": post["ctime"], "full_text": post["text"], "user_id_str": post["user"]}
    return {"item_id": post["id"], "data": {"rest_id": post["id"], "core": author, "legacy": legacy}}


def nested(_, post):
    own = {"body": post["text"], "created_utc": post["time"], "author": {"name": post["user"]}}
    return {"_id": post["id"], "_source": own}


TABLES = {
    "plain": pl.DataFrame.write_ndjson,
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda posts, path: posts.write_csv(path, separator="\t"),
    "csv-without-ids": lambda posts, path: posts.drop("id").write_csv(path),
    "parquet": pl.DataFrame.write_parquet,
    "array": pl.DataFrame.write_json,
}
RECORDS = {
    "v1": (v1, "v1-stream.json"),
    "gnip": (gnip, "gnip.json"),
    "v2": (v2, "v2-flat.jsonl"),
    "snscrape": (snscrape, "snscrape.json"),
    "jetstream": (jetstream, None),
    "mastodon": (mastodon, None),
    "graphql": (graphql, None),
    "nested": (nested, None),
}


def write(name, posts, samples, path):
    if name in TABLES:
        TABLES[name](posts, path)
        return path
    refill, sample = RECORDS[name]
    lines = (samples / sample).read_bytes().splitlines() if sample else [b"{}"]
    when = pl.col("time").str.to_datetime(time_zone="UTC")
    posts = posts.with_columns(ctime=when.dt.to_string("%a %b %d %T %z %Y"), time_us=when.dt.epoch("us"))
    pairs = zip(itertools.cycle(map(json.loads, filter(bytes.strip, lines))), posts.iter_rows(named=True))
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(refill(*pair)) + b"\n" for pair in pairs)
    return path


def read_alone(path):
    """Run in a process of its own. Linux's high-water mark, unlike rusage, leaves out the parent's."""
    started = time.process_time()
    source = FileSource([Path(path)], InputSettings())
    source.announce = lambda name, found: None
    batches = source.batches(lambda prefix: {})
    posts = sum(len(batch.posts) for batch in batches)
    cpu_us = (time.process_time() - started) / posts * 1e6
    peak_kb = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps({"posts": posts, "cpu_us_a_post": cpu_us, "peak_mb": int(peak_kb) / 1024}))


def reading(name, posts, samples, path):
    command = [sys.executable, "-c", f"from bench.formats import read_alone; read_alone({str(path)!r})"]
    # Either way the small input fills a reader's buffers, and the large one fits on a disk.
    many = pl.concat([posts] * 10) if name in TABLES else posts
    write(name, many.head(len(many) // 10), samples, path)
    small = measure(*command).figures
    write(name, many, samples, path)
    large = measure(*command).figures
    report(
        f"reading {name}",
        **large,
        peak_mb_at_a_tenth=small["peak_mb"],
        bytes_a_post=path.stat().st_size // len(many),
    )
    if many is not posts:
        write(name, posts, samples, path)


def replay_rate(path, scratch):
    with fresh_server() as url:
        options = ["--frozen", "--json", "--redis", url, "--snapshots", scratch]
        return measure(*MUMD, "replay", path, *options).figures["steady_posts_per_s"]


def main():
    names = [*TABLES, *RECORDS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("corpus", "samples", "tools"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--posts", type=int, default=300_000, help="v1.1 takes 7 kB of disk a post")
    parser.add_argument("--no-replay", action="store_true", help="measure the readers alone")
    args = parser.parse_args()
    posts = pl.read_ndjson(args.corpus).head(args.posts).select("id", "user", "time", "text")
    with tempfile.TemporaryDirectory() as folder:
        path, rates = Path(folder) / "posts", {}
        for name in dict.fromkeys(["plain", *args.only]):
            reading(name, posts, args.samples, path)
            if not args.no_replay:
                rates[name] = replay_rate(path, Path(folder) / name)
    if rates:
        with fresh_server() as url:
            baseline = script(args.tools / "baseline.py", "stream", args.corpus, url).figures["tweets_per_s"]
        for name, rate in rates.items():
            report(
                f"frozen replay of {name}",
                posts_per_s=rate,
                times_baseline=rate / baseline,
                plain_is_faster_by=rates["plain"] / rate,
            )


if __name__ == "__main__":
    main()
