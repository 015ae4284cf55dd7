"""What the benchmarks share: a server, measured commands and derived corpora."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import redis

from mumd.state.redis.embedded import server_binary
from tests.helpers import redis_server

MUMD = [sys.executable, "-m", "mumd"]


@dataclass
class Measured:
    figures: dict  # the last line of its output, as JSON
    wall: float
    cpu: float  # with that of the children that it waited for
    peak_mb: float


def measure(*command):
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode, wall = status, time.perf_counter() - started
        output.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        figures = json.loads(output.read().splitlines()[-1])
    return Measured(figures, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def script(path, *arguments):
    """One of the reference scripts, in an environment of its own."""
    return measure("uv", "run", "--quiet", "--script", path, *arguments)


@contextmanager
def fresh_server():
    """The embedded server's binary and persistence, at a URL that other programs can use too."""
    with tempfile.TemporaryDirectory() as folder, redis_server(server_binary(), folder) as url:
        yield url


def server_cpu(url):
    with redis.Redis.from_url(url) as client:
        return sum(value for name, value in client.info("cpu").items() if "main_thread" not in name)


def spread_over(users, corpus: Path, out: Path):
    """The same posts, each by an author drawn from so many."""
    posts = pl.read_ndjson(corpus)
    authors = pl.Series(np.random.default_rng(0).integers(0, users, len(posts)) * 7919 + 10**9)
    posts.with_columns(user=authors.cast(pl.String)).write_ndjson(out, compression="zstd")
    return out


class Imitations:
    """Made-up users, each of whom posts the texts of one real author."""

    def __init__(self, posts):
        self._texts = posts.select("user", "time", "text").sort("user")
        self.sizes = self._texts["user"].rle().struct.field("len").to_numpy().astype(np.int64)  # by author

    def posts(self, users, authors, dice):
        """One post for each of these users, drawn from the author beside them."""
        rows = (np.cumsum(self.sizes) - self.sizes)[authors] + dice.integers(self.sizes[authors])
        return self._texts[rows].with_columns(user=pl.Series(users).cast(pl.String)).sort("time")


def report(name, **figures):
    rounded = {key: round(value, 3) if isinstance(value, float) else value for key, value in figures.items()}
    print(json.dumps({"figure": name} | rounded, ensure_ascii=False), flush=True)
