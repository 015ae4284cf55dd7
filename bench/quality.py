"""Topics, groups and stories, by the reference scorer: the median over seeds of real `mumd replay` runs.

python -m bench.quality DATA_FOLDER TOOLS_FOLDER
"""

import argparse
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from bench.tools import MUMD, measure, report, script

PROFILES = ["profile_mrr", "npmi", "length_leak", "largest_topic", "unassigned", "topics"]
TRUTH = ["false_interests", "label_f1", "no_subject"]
GROUPS = ["politician_recall", "politician_precision", "group_ami", "groups"]
COVERAGE = ["unassigned", "largest_topic", "topics"]
STORIES = ["mean_best_f1", "labels_found", "labels", "clock_f1"]


@dataclass
class Trial:
    corpus: str  # the one that is scored
    figures: list[str]
    after: str | None = None  # a corpus that the state has read before
    among: str | None = None  # a corpus that it is shuffled into; each keeps its own order


TRIALS = {
    "authors": Trial("authors", PROFILES + TRUTH + GROUPS),
    "congress": Trial("congress", PROFILES + TRUTH),
    "everyday": Trial("everyday", ["topic_accuracy", "unassigned", "topics"]),
    "everyday-codebook": Trial("everyday", ["theme_accuracy", "topic_accuracy"]),
    "argentina": Trial("argentina", PROFILES),
    "argentina-after-authors": Trial("argentina", PROFILES, after="authors"),
    "argentina-among-authors": Trial("argentina", PROFILES, among="authors"),
    "japanese-after-authors": Trial("japanese", COVERAGE, after="authors"),
    "crises-overlapping": Trial("crises-overlapping", STORIES),
    "crises-in-chatter": Trial("crises-in-chatter", STORIES),
    "trec": Trial("trec", STORIES),
}


def interleaved(corpora, out):
    frames = [pl.read_ndjson(corpus).select("id", "user", "time", "text") for corpus in corpora]
    dice = np.random.default_rng(0)
    placed = (frame.with_columns(place=np.sort(dice.random(len(frame)))) for frame in frames)
    pl.concat(placed).sort("place").drop("place").write_ndjson(out)
    return out


def theme_accuracy(corpus, assignments):
    """The share of labelled posts whose theme is their label."""
    labelled = pl.read_ndjson(corpus, infer_schema_length=None).drop_nulls("label")
    joined = labelled.join(pl.read_csv(assignments, infer_schema=False), on="id", how="left")
    return (joined["theme"] == joined["label"]).sum() / len(joined)


def scores(args, trial, seed):
    def data(name, kind="jsonl.zst"):
        return args.data / f"{name}.{kind}"

    with tempfile.TemporaryDirectory() as folder:
        state, assignments, groups, topics, mixed = (
            Path(folder, name) for name in ("state", "posts.csv", "groups.csv", "topics.json", "mixed.jsonl")
        )
        corpus, of_stories = data(trial.corpus), trial.figures is STORIES
        options = ["--json", "--state", state, "--seed", seed] + ["--frozen"] * args.frozen
        if of_stories:
            options += ["--warm-up", 3000]
        if batch_size := args.batch_size or (1000 if of_stories else None):
            options += ["--batch-size", batch_size]
        if "theme_accuracy" in trial.figures:
            options += ["--codebook", data(trial.corpus, "codebook.toml")]
        if trial.after:
            measure(*MUMD, "replay", data(trial.after), *options)
        posts = interleaved([corpus, data(trial.among)], mixed) if trial.among else corpus
        measure(*MUMD, "replay", posts, "--assignments", assignments, *options)
        if trial.figures is COVERAGE:  # the scorer finds no words in a script without spaces
            sizes, total = (
                pl.read_csv(assignments, infer_schema=False)["topic"].value_counts()["count"],
                len(pl.read_ndjson(corpus)),
            )
            return dict(
                zip(COVERAGE, (1 - sizes.sum() / total, sizes.max() / total, len(sizes)), strict=True)
            )

        def ask(*command):
            return subprocess.run([*MUMD, *command, "--state", state], check=True, capture_output=True).stdout

        scoring = ["--column", "story"] * of_stories
        if "label_f1" in trial.figures:
            topics.write_bytes(ask("topics", "--all", "--json"))
            scoring += ["--topics", topics]
        if "group_ami" in trial.figures:
            ask("export", "groups", groups)
            scoring += ["--groups", groups, "--labels", data(trial.corpus, "users.csv")]
        figures = script(args.tools / "score.py", corpus, assignments, *scoring).figures
        if "theme_accuracy" in trial.figures:
            figures["theme_accuracy"] = theme_accuracy(corpus, assignments)
        return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--batch-size", type=int, help="mumd's own by default, and 1,000 for stories")
    parser.add_argument("--frozen", action="store_true")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    with ThreadPoolExecutor(args.jobs) as pool:
        started = {name: pool.map(partial(scores, args, TRIALS[name]), args.seeds) for name in args.only}
        for name, results in started.items():
            runs = list(results)
            by_seed = {figure: [run[figure] for run in runs] for figure in TRIALS[name].figures}
            medians = {figure: statistics.median(values) for figure, values in by_seed.items()}
            report(name, **medians, by_seed=by_seed)


if __name__ == "__main__":
    main()
