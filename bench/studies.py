"""The two studies: `study mum` beside the stock baseline, and `study citizens` at its paper's size.

python -m bench.studies DATA_FOLDER TOOLS_FOLDER
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

from bench.quality import GROUP_FIGURES, PROFILE_FIGURES
from bench.tools import MUMD, Imitations, measure, report, script

TWEETS, USERS = 2_600_000, 58_000
PATCHED = """
from mumd.cli import main
from mumd.model.topics.presets import Recipe
from mumd.studies.mum import study, topics
{}
main()"""
_RECIPE = "topics.recipe_of = lambda _: Recipe({})".format
ABLATIONS = {
    "skip-gram": _RECIPE(
        "skip_gram=True, dimensions=300, window=5, sample=0, alpha=0.025, min_count=5, epochs=5"
    ),
    "plain sums": _RECIPE("plain_sums=True"),
    "22 topics": "topics._by_size = lambda _: 22",
    "own variances, untempered": _RECIPE("pooling=0, temperature=1"),
    "percentages": "find = study.find_groups; study.find_groups = lambda p, n, _, s: find(p, 5, True, s)",
}


def scored(args, name, run, folder):
    options = ["--groups", folder / "groups.csv", "--labels", args.data / "authors.users.csv"]
    corpus = args.data / "authors.jsonl.zst"
    figures = script(args.tools / "score.py", corpus, folder / "assignments.csv", *options).figures
    shown = {figure: figures[figure] for figure in PROFILE_FIGURES + GROUP_FIGURES}
    report(name, wall_s=run.wall, cpu_s=run.cpu, peak_mb=run.peak_mb, **shown)


def mum(args, scratch):
    corpus = args.data / "authors.jsonl.zst"
    runs = {f"study mum, seed {seed}": ["--seed", seed] for seed in args.seeds}
    for name, options in (runs | {"study mum --preset mum-paper": ["--preset", "mum-paper"]}).items():
        scored(
            args, name, measure(*MUMD, "study", "mum", corpus, "--out", scratch, "--json", *options), scratch
        )


def ablations(args, scratch):
    """Our defaults, with one published step at a time put back."""
    for name, patch in ABLATIONS.items():
        command = [
            sys.executable,
            "-c",
            PATCHED.format(patch),
            "study",
            "mum",
            args.data / "authors.jsonl.zst",
        ]
        scored(args, name, measure(*command, "--out", scratch, "--json"), scratch)
    for options in ([], ["--preset", "citizens-paper"]):
        corpus, given = args.data / "authors.jsonl.zst", ["--communities", 11, "--out", scratch, "--json"]
        run = measure(*MUMD, "study", "citizens", corpus, *given, *options)
        users = pl.read_csv(scratch / "groups.csv").join(
            pl.read_csv(args.data / "authors.users.csv"), on="user"
        )
        agreement = adjusted_mutual_info_score(users["label"], users["group"])
        report(" ".join(["citizens on authors", *options]), cpu_s=run.cpu, group_ami=agreement)


def baseline(args, scratch):
    run = script(args.tools / "baseline.py", "batch", args.data / "authors.jsonl.zst", scratch)
    scored(args, "baseline.py batch", run, scratch)


def write_citizens(data, path):
    """Each made-up user posts texts of one real author, and activity is as skewed as on Twitter."""
    corpora = [pl.read_ndjson(data / f"{name}.jsonl.zst") for name in ("congress", "authors", "argentina")]
    crowd = Imitations(pl.concat(corpus.select("user", "time", "text") for corpus in corpora))
    dice = np.random.default_rng(0)
    models, activity = dice.integers(len(crowd.sizes), size=USERS), dice.lognormal(0, 1.3, USERS)
    users = np.append(np.arange(USERS), dice.choice(USERS, TWEETS - USERS, p=activity / activity.sum()))
    crowd.posts(users, models[users], dice).with_row_index("id").write_ndjson(path, compression="zstd")


def citizens(args, scratch):
    # In another process, whose memory a child of this one would otherwise be charged for.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(write_citizens, args.data, scratch / "citizens.jsonl.zst").result()
    command = [*MUMD, "study", "citizens", scratch / "citizens.jsonl.zst", "--out", scratch / "out", "--json"]
    for options in ([], ["--preset", "citizens-paper"]):
        run = measure(*command, *options)
        shown = {name: run.figures[name] for name in ("read", "users", "active_users", "communities")}
        report(" ".join(["study citizens", *options]), wall_s=run.wall, peak_mb=run.peak_mb, **shown)


def main():
    parts = {part.__name__: part for part in (mum, baseline, ablations, citizens)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    for name in args.only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](args, Path(folder))


if __name__ == "__main__":
    main()
