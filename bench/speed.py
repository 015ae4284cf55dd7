"""mumd beside the stock baseline and river's TextClust, in one run.

    python -m bench.speed CORPUS.jsonl.zst TOOLS_FOLDER

TOOLS_FOLDER holds baseline.py and peers.py. Both sides write to one server with the append-only file on.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from bench.tools import MUMD, fresh_server, measure, report, script, server_cpu, spread_over

OTHER_POSTS = 220_000


def against_baseline(name, corpus, tools, scratch, runs):
    with fresh_server() as url:

        def replay(run):
            options = ["--redis", url, "--namespace", f"run{run}", "--snapshots", scratch]
            return measure(*MUMD, "replay", corpus, "--frozen", "--json", *options)

        # Runs on both sides of the baseline's, so that a change in the machine's load shows.
        ours = [replay(run) for run in range(runs // 2)]
        theirs = script(tools / "baseline.py", "stream", corpus, url).figures["tweets_per_s"]
        ours += [replay(run) for run in range(runs // 2, runs)]
    rates = [run.figures["steady_posts_per_s"] for run in ours]
    report(
        name,
        ratio=statistics.median(rates) / theirs,
        mumd=rates,
        baseline=theirs,
        users=ours[0].figures["users"],
        peak_mb=max(run.peak_mb for run in ours),
    )


def against_textclust(corpus, tools, scratch):
    plain = scratch / "plain.jsonl"
    pl.read_ndjson(corpus).write_ndjson(plain)
    theirs = script(tools / "peers.py", "river-textclust", plain, scratch, "--set", "limit=60").figures
    with fresh_server() as url:
        ours = measure(*MUMD, "replay", corpus, "--json", "--redis", url, "--snapshots", scratch)
        cpu = ours.cpu + server_cpu(url)
    rate = ours.figures["posts"]["read"] / cpu
    report(
        "default replay, posts a CPU second",
        ratio=rate / theirs["per_second"],
        mumd=rate,
        textclust=theirs["per_second"],
        cpu_s=cpu,
        wall_s=ours.wall,
        peak_mb=ours.peak_mb,
    )


def small_file(corpus, scratch, runs):
    pl.read_ndjson(corpus).head(5000).write_ndjson(scratch / "small.jsonl")
    command = [*MUMD, "replay", scratch / "small.jsonl", "--json", "--state"]
    seconds = [round(measure(*command, scratch / f"small{run}").wall, 2) for run in range(runs)]
    report("5,000 posts from start to finish, seconds", median=statistics.median(seconds), runs=seconds)


def other_texts(corpus, scratch):
    """Other corpora beside this one, drawn to one size. A number keeps each text from being a copy."""

    def rate(name, *options):
        posts = pl.read_ndjson(corpus.with_name(f"{name}.jsonl.zst")).select("user", "time", "text")
        posts = posts[np.arange(OTHER_POSTS) * len(posts) // OTHER_POSTS].with_row_index("id")
        posts.with_columns(text=pl.format("{} {}", "text", pl.col("id") % 1000)).write_ndjson(
            scratch / "other"
        )
        with fresh_server() as url:
            place = ["--redis", url, "--snapshots", scratch]
            run = measure(*MUMD, "replay", scratch / "other", "--frozen", "--json", *place, *options)
        return round(run.figures["steady_posts_per_s"])

    own = corpus.name.partition(".")[0]
    report("frozen, by corpus", **{name: rate(name) for name in (own, "authors", "argentina", "japanese")})
    report("frozen, by batch size", **{str(size): rate(own, "--batch-size", size) for size in (1000, 50)})


def main():
    parts = ["small", "frozen", "users", "default", "texts"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "small" in args.only:
            small_file(args.corpus, scratch, args.runs)
        if "frozen" in args.only:
            against_baseline("frozen replay, posts a second", args.corpus, args.tools, scratch, args.runs)
        if "users" in args.only:
            spread = spread_over(1_000_000, args.corpus, scratch / "spread.jsonl.zst")
            against_baseline("the same over a million users", spread, args.tools, scratch, args.runs)
        if "default" in args.only:
            against_textclust(args.corpus, args.tools, scratch)
        if "texts" in args.only:
            other_texts(args.corpus, scratch)


if __name__ == "__main__":
    main()
