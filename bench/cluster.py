"""One worker on a single server and on a cluster of three primaries: speed, balance and the longest calls.

    python -m bench.cluster CORPUS.jsonl.zst

The servers time their calls by the wall clock, so run it on an idle machine.
"""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.tools import MUMD, measure, report, spread_over
from mumd.state.profiles.codec import Sums
from mumd.state.profiles.keys import PROFILES
from mumd.state.redis.embedded import server_binary
from tests.helpers import open_store
from tests.state.servers import Cluster, Single

TOPICS = 200  # in the profiles that are dearest to read


def cpu_seconds(servers):
    """Of each primary's main thread, which is what limits it."""
    used = (node.client.info("cpu") for node in servers.primaries)
    return np.array([info["used_cpu_sys_main_thread"] + info["used_cpu_user_main_thread"] for info in used])


def longest_call(servers, action):
    """The milliseconds and the name of the longest command that an action sends. EXEC counts as one."""
    for node in servers.primaries:
        node("CONFIG", "SET", "latency-tracking-info-percentiles", 100)
        node("CONFIG", "RESETSTAT")
    outcome = action()
    stats = (item for node in servers.primaries for item in node.client.info("latencystats").items())
    return outcome, max((round(each["p100"] / 1000, 1), name.rpartition("usec_")[2]) for name, each in stats)


def replay(servers, corpus, scratch, *options):
    for node in servers.primaries:
        node("FLUSHALL")
    before, place = cpu_seconds(servers), ["--redis", servers.url, "--snapshots", scratch]
    run, longest = longest_call(servers, lambda: measure(*MUMD, "replay", corpus, "--json", *place, *options))
    used, posts = cpu_seconds(servers) - before, run.figures["posts"]["read"]
    return {
        "posts_per_s": run.figures["steady_posts_per_s"],
        "worker_us_a_post": 1e6 * run.cpu / posts,
        "redis_us_a_post": 1e6 * used.sum() / posts,
        "busiest_share": used.max() / used.sum(),
        "longest_call_ms": longest[0],
    }


def compare(name, setups, corpus, scratch, runs, *options):
    rounds = [[replay(servers, corpus, scratch, *options) for servers in setups] for _ in range(runs)]
    single, cluster = (
        {key: round(statistics.median(run[key] for run in own), 3) for key in own[0]}
        for own in zip(*rounds, strict=True)
    )
    report(name, speed_kept=cluster["posts_per_s"] / single["posts_per_s"], single=single, cluster=cluster)


def other_commands(servers, scratch):
    with open_store({"redis": servers.url}) as store:
        user = store.one("HRANDFIELD", store.keys[PROFILES]).decode()
    place, folder = ["--redis", servers.url], ["--snapshots", scratch]
    commands = {
        "backup": ["snapshot", "save", "--full", *folder],
        "restore": ["snapshot", "restore", "latest", "--replace", *folder],
        "export": ["export", "profiles", scratch / "out.parquet"],
        "forget": ["forget", user, *folder],
    }

    def run(words):
        return lambda: subprocess.run([*MUMD, *words, *place], check=True, capture_output=True)

    return {name: longest_call(servers, run(words))[1] for name, words in commands.items()}


def dearest_reads(servers):
    """The most that one call of the read function may ask for, of users who have touched every topic."""
    users, entries = [f"everything-{number}" for number in range(100)], 100 * TOPICS
    weights, topics = np.random.default_rng(0).random(entries), np.arange(entries) % TOPICS
    sums = Sums(np.ones(100), np.zeros(100), [b""] * 100, np.full(100, TOPICS), topics, weights, weights)
    with open_store({"redis": servers.url}) as store:
        store.ask(*(("HSET", store.keys[PROFILES], *pair) for pair in zip(users, sums.pack(), strict=True)))
        calls = [
            ("FCALL_RO", "mumd_v2_profiles", 1, store.keys.meta, 2000 // n, *users[:n]) for n in (100, 10)
        ]
        return longest_call(servers, lambda: store.ask(*calls))[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        with Single(scratch, server_binary()) as single, Cluster(scratch, replicas=False) as cluster:
            spread = spread_over(1_000_000, given.corpus, scratch / "spread.jsonl.zst")
            compare("default", (single, cluster), given.corpus, scratch, 1)
            compare("frozen", (single, cluster), given.corpus, scratch, given.runs, "--frozen")
            compare("frozen, a million authors", (single, cluster), spread, scratch, given.runs, "--frozen")
            for name, servers in (("single", single), ("cluster", cluster)):
                calls = other_commands(servers, scratch / name)
                report(f"longest calls, {name}, ms", **calls, functions=dearest_reads(servers))


if __name__ == "__main__":
    main()
