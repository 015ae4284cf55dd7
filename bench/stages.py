"""What each stage of a frozen replay costs, in microseconds of CPU a post, once there is a model.

POLARS_MAX_THREADS=1 python -m bench.stages CORPUS [--batch-size N]

The variable is what `mumd replay` sets for itself.
"""

import argparse
import tempfile
import time
from collections import Counter

import mumd
from bench.tools import fresh_server, report, server_cpu
from mumd.consumers.files.source import FileSource
from mumd.daemon import prefetcher
from mumd.daemon.learner import maintenance
from mumd.daemon.learner.learner import Learner
from mumd.model.labels.labeller import Labeller
from mumd.model.model import Model
from mumd.model.text.lexicon import Lexicon
from mumd.model.topics.topic_model import TopicModel
from mumd.model.trends.tracker import Tracker
from mumd.settings.loop import LoopSettings
from mumd.state.checkpoint.writer import CheckpointWriter
from mumd.state.stories.commit import ActivityWriter

STAGES = {
    "tokenise and identify": (prefetcher, "_tokenised"),
    "repeats": (CheckpointWriter, "begin"),
    "number words": (Lexicon, "read"),
    "topics": (TopicModel, "learn"),
    "stories and drift": (Tracker, "learn"),
    "labels": (Labeller, "learn"),
    "publish": (Model, "publish"),
    "commit": (CheckpointWriter, "commit"),
    "story counts": (ActivityWriter, "add_all"),
    "groups": (maintenance, "regroup"),
}
spent = Counter()


def timed(stage, function):
    def wrapper(*arguments, **options):
        started = time.thread_time()
        try:
            return function(*arguments, **options)
        finally:
            spent[stage] += time.thread_time() - started

    return wrapper


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--batch-size", type=int, default=LoopSettings().batch_size)
    args = parser.parse_args()
    for stage, (owner, name) in STAGES.items():
        setattr(owner, name, timed(stage, getattr(owner, name)))
    batches, tend, finish, marks = FileSource.batches, Learner.tend, Learner.finish, []

    def mark(learner):
        marks.append(
            (Counter(spent, server=server_cpu(url), all=time.process_time()), learner._job.metrics.read)
        )

    def timed_batches(*arguments):
        draw = timed("read and parse", batches(*arguments).__next__)
        yield from iter(draw, None)

    def marked_tend(learner):
        tend(learner)
        if learner.model and not marks:
            mark(learner)

    def marked_finish(learner, input_ended):
        learner._committer.settle()
        mark(learner)
        finish(learner, input_ended)

    FileSource.batches, Learner.tend, Learner.finish = timed_batches, marked_tend, marked_finish
    with fresh_server() as url, tempfile.TemporaryDirectory() as folder:
        outcome = mumd.replay(
            args.corpus, redis=url, frozen=True, batch_size=args.batch_size, snapshots=folder
        )
    (before, first), (after, last) = marks
    costs = {stage: 1e6 * seconds / (last - first) for stage, seconds in (after - before).items()}
    costs["commit"] -= costs["story counts"]
    # Chiefly polars' own threads, which parse for the reader.
    costs["other"] = costs.pop("all") - sum(cost for stage, cost in costs.items() if stage != "server")
    report("µs a post", **costs, total=sum(costs.values()), wall=1e6 / outcome.steady_posts_per_s)


if __name__ == "__main__":
    main()
