"""The long fault run. From the repository's root: python -m bench.faults FOLDER

FOLDER must be new, and keeps the workers' logs. The run ends in an error if any count is wrong.
"""

import argparse
import functools
from pathlib import Path

from tests.consumers.kafka.broker import Broker, BrokerCluster
from tests.consumers.kafka.faults import ClusterFaults, SentinelFaults, SingleFaults, run_faults

SETUPS = {"single": SingleFaults, "sentinel": SentinelFaults, "cluster": ClusterFaults}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--setup", choices=SETUPS, default="cluster", help="all but single have 3 brokers")
    parser.add_argument("--only", nargs="+", default=(), metavar="FAULT")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rate", type=int, default=500, help="messages a second")
    parser.add_argument("--linger", type=float, default=3, help="the most seconds added to a fault")
    given = parser.parse_args()
    folder, report = given.folder.resolve(), functools.partial(print, flush=True)
    with (Broker if given.setup == "single" else BrokerCluster)(folder / "kafka") as broker:
        totals = run_faults(
            broker,
            folder,
            given.faults,
            given.seed,
            given.rate,
            given.linger,
            report,
            SETUPS[given.setup],
            given.only,
        )
    print(f"After {given.faults} faults every count is exact:", totals)


if __name__ == "__main__":
    main()
