"""Fails or rolls back any shard at any step, and checks every stream against a plain reference.

python -m bench.shard_faults [--faults 10000] [--seed 0]
"""

import argparse
import itertools
import time
from collections import Counter

from bench.tools import fresh_server, report
from mumd.state.profiles import pages
from tests.state.checkpoint import shard_faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    pages.PAGE, faults, started = 5, Counter(), time.monotonic()  # small pages split often
    with fresh_server() as url:
        for streams in itertools.count(1):
            seed = args.seed + streams
            try:
                faults += shard_faults.run(url, seed, shards=2 + seed % 3)
            except AssertionError as error:
                raise SystemExit(f"The stream of seed {seed} went wrong: {error}") from error
            if faults.total() >= args.faults:
                break
    report(
        "faults, all survived",
        total=faults.total(),
        **faults,
        streams=streams,
        seconds=time.monotonic() - started,
    )


if __name__ == "__main__":
    main()
