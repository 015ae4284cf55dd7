"""Topics, groups and stories, by the reference scorer: the median over seeds of real `mumd replay` runs.

python -m bench.quality DATA_FOLDER TOOLS_FOLDER
"""

import argparse
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.tools import MUMD, measure, report, script

PROFILE_FIGURES = ["profile_mrr", "npmi", "length_leak", "unassigned", "topics"]
GROUP_FIGURES = ["politician_recall", "politician_precision", "group_ami", "groups"]
STORY_FIGURES = ["mean_best_f1", "labels_found", "labels", "clock_f1"]
CORPORA = {
    "authors": PROFILE_FIGURES + GROUP_FIGURES,
    "argentina": PROFILE_FIGURES,
    "crises-overlapping": STORY_FIGURES,
    "crises-in-chatter": STORY_FIGURES,
    "trec": STORY_FIGURES,
}


def scores(args, name, seed):
    corpus, of_stories = args.data / f"{name}.jsonl.zst", CORPORA[name] is STORY_FIGURES
    with tempfile.TemporaryDirectory() as folder:
        state, assignments, groups = (
            Path(folder, part) for part in ("state", "assignments.csv", "groups.csv")
        )
        options = ["--batch-size", args.batch_size, "--seed", seed, "--assignments", assignments]
        options += ["--frozen"] * args.frozen + ["--warm-up", 3000] * of_stories
        measure(*MUMD, "replay", corpus, "--json", "--state", state, *options)
        scoring = ["--column", "story"] * of_stories
        if "group_ami" in CORPORA[name]:
            subprocess.run(
                [*MUMD, "export", "groups", groups, "--state", state], check=True, capture_output=True
            )
            scoring += ["--groups", groups, "--labels", args.data / f"{name}.users.csv"]
        return script(args.tools / "score.py", corpus, assignments, *scoring).figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--only", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--batch-size", type=int, default=1000)
    parser.add_argument("--frozen", action="store_true")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    with ThreadPoolExecutor(args.jobs) as pool:
        started = {name: pool.map(partial(scores, args, name), args.seeds) for name in args.only}
        for name, results in started.items():
            runs = list(results)
            by_seed = {figure: [run[figure] for run in runs] for figure in CORPORA[name]}
            medians = {figure: statistics.median(values) for figure, values in by_seed.items()}
            report(name, batch_size=args.batch_size, **medians, by_seed=by_seed)


if __name__ == "__main__":
    main()
