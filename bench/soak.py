"""A long replay with many users and a vocabulary that keeps changing.

    python -m bench.soak CORPUS... [--posts 20000000 --users 5000000 --deletions 0.02] [-- REPLAY OPTIONS]

Posts are the corpora's, shuffled together, over and over, with new ids, authors and times. Each gains a word
that is in fashion for a while, and every fifth a word that is never seen again. A share of them is deleted
soon after. Reads /proc, so it needs Linux.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import redis
from xopen import xopen

from bench.tools import MUMD, fresh_server, report

CHUNK = 200_000
FASHION_POSTS = 2000  # a fashionable word is replaced this often
DAYS = 200


def write_stream(corpora, path, posts, users, deletions):
    texts, random = (
        pl.concat([pl.read_ndjson(corpus)["text"] for corpus in corpora]),
        np.random.default_rng(0),
    )
    texts = texts.shuffle(0) if corpora[1:] else texts
    with xopen(path, "wb", compresslevel=1) as file:
        for start in range(0, posts, CHUNK):
            numbers = np.arange(start, min(start + CHUNK, posts))
            # Newcomers arrive at an even rate; the other posts favour the early users.
            known = numbers * users // posts
            is_newcomer = known != (numbers - 1) * users // posts
            authors = np.where(is_newcomer, known, (known * random.random(len(numbers)) ** 3).astype(int))
            fashion = numbers // FASHION_POSTS + random.geometric(0.01, len(numbers))
            chunk = pl.DataFrame({"n": numbers, "author": authors, "fashion": fashion})
            once = pl.when(pl.col("n") % 5 == 0).then(pl.format(" once{}", "n")).otherwise(pl.lit(""))
            seconds = 1_700_000_000 + pl.col("n") * (DAYS * 86_400) // posts
            chunk = chunk.with_columns(text=texts.gather(numbers % len(texts))).select(
                id=(pl.col("n") + 10**18).cast(pl.String),
                user=(pl.col("author") * 7919 + 10**9).cast(pl.String),
                time=pl.from_epoch(seconds).dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
                text=pl.format("{} vogue{}{}", "text", "fashion", once),
            )
            deleted = chunk.filter(random.random(len(chunk)) < deletions)
            notices = deleted.select(delete=pl.struct(status=pl.struct(id_str="id", user_id_str="user")))
            file.write((chunk.write_ndjson() + notices.write_ndjson()).encode())


def resident_mb(pid):
    found = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) // 1024 if found else 0


def folder_mb(folder):
    return round(sum(path.stat().st_size for path in Path(folder).glob("appendonlydir/*")) / 1e6)


def watch(replay, client, posts):
    """Report each tenth. A read every few milliseconds feels whatever blocks the server."""
    tenth, since, read_then, peak, waits = 1, time.monotonic(), 0, 0, []
    while replay.poll() is None and tenth <= 10:
        asked = time.monotonic()
        read = int(client.hget("mumd:meta", "read") or 0)
        waits.append(time.monotonic() - asked)
        peak = max(peak, resident_mb(replay.pid))
        if read >= posts * tenth // 10:
            now, keys = time.monotonic(), [key.decode() for key in client.scan_iter()]
            sizes = {key.partition(":")[2]: (client.memory_usage(key, 200) or 0) / 1e6 for key in keys}
            report(
                f"tenth {tenth}",
                posts_per_s=round((read - read_then) / (now - since)),
                worker_mb=peak,
                read_ms_at_99_9=round(1000 * np.percentile(waits, 99.9)),
                longest_read_ms=round(1000 * max(waits)),
                log_mb=folder_mb(client.config_get("dir")["dir"]),
                redis_mb={name: round(size, 1) for name, size in sorted(sizes.items()) if size >= 0.1},
            )
            tenth, since, read_then, peak, waits = tenth + 1, now, read, 0, []
        time.sleep(0.02)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--deletions", type=float, default=0.02)
    parser.add_argument("--posts", type=int, default=20_000_000)
    parser.add_argument("--users", type=int, default=5_000_000)
    split = [*sys.argv, "--"].index("--")
    args, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    with tempfile.TemporaryDirectory() as folder, fresh_server() as url, redis.Redis.from_url(url) as client:
        stream = Path(folder, "stream.jsonl.zst")
        client.config_set("latency-monitor-threshold", 1)  # unlike the slow log, it sees a whole transaction
        write_stream(args.corpora, stream, args.posts, args.users, args.deletions)
        command = [*MUMD, "replay", stream, "--json", "--redis", url, "--snapshots", folder]
        with (
            Path(folder, "log").open("w") as log,
            subprocess.Popen(command + options, stdout=subprocess.PIPE, stderr=log) as replay,
        ):
            watch(replay, client, args.posts)
            output = replay.stdout.read()
        if replay.returncode:
            raise SystemExit(Path(folder, "log").read_text())
        status, memory = json.loads(output), client.info("memory")["used_memory"]
        sizes = [len(value) for value in client.hrandfield("mumd:profiles", 5000, withvalues=True)[1::2]]
        longest = {event.decode(): most for event, _, _, most, *_ in client.execute_command("LATENCY LATEST")}
        report(
            "whole",
            **{name: status[name] for name in ("posts", "users", "topics", "epoch", "steady_posts_per_s")},
            redis_mb=memory / 1e6,
            all_of_redis_bytes_a_user_beyond_24_a_post=(memory - 24 * status["posts"]["scored"])
            / status["users"],
            median_profile_bytes=float(np.median(sizes)),
            longest_ms=longest,
            log_rewrites=client.info("persistence")["aof_rewrites"],
        )


if __name__ == "__main__":
    main()
