"""The service's speed, latency, idle cost and take-over time, with default settings. Linux only.

From the repository's root: python -m bench.kafka_service POSTS.jsonl
The file needs 300,000 posts or more, one to a line, with id, user, time and text.
"""

import argparse
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import redis

from bench.tools import script
from mumd.state.profiles.lookup import totals
from tests.consumers.kafka.broker import Broker
from tests.consumers.kafka.deployment import Deployment
from tests.helpers import MUMD

PARTITIONS, RATE, TICK = 6, 5000, 0.01


def watch(deployment, finished):
    """Rows of the time, the posts scored and each partition's stored offset, until `finished(offsets)`."""
    rows = []
    while not rows or not finished(rows[-1][2:]):
        time.sleep(TICK)
        offsets, scored = deployment.offsets(), deployment.count("scored")
        rows.append([time.monotonic(), scored, *offsets])
    return np.array(rows)


def empty(deployment):
    with redis.Redis.from_url(deployment.redis.url) as client:
        client.flushall()


def stop_all(deployment):
    for worker in list(deployment.workers):
        deployment.stop(worker)


def replay_speed(deployment, path, *options):
    flags = ["--json", "--redis", deployment.redis.url, "--namespace", "replay", "--snapshot-every", "0"]
    replay = subprocess.run([*MUMD, "replay", path, *flags, *options], check=True, capture_output=True)
    empty(deployment)
    return json.loads(replay.stdout)["steady_posts_per_s"]


def kafka_speed(deployment, total, workers, *options):
    """As replay counts it: from the first commit with a model to the last. It starts from an empty state."""
    stop_all(deployment)
    empty(deployment)
    for _ in range(workers):
        deployment.add_worker(*options)
    rows = watch(deployment, lambda offsets: sum(offsets) >= total and not deployment.ask(totals).waiting)
    first = rows[np.argmax(rows[:, 1] > 0)]
    return (total - first[2:].sum()) / max(rows[-1, 0] - first[0], TICK)


def speeds(deployment, path, tools):
    """A default replay waits for each retraining and a worker does not, so --frozen compares more fairly."""
    address = ["--kafka", deployment.broker.address, "--topic", deployment.topic]
    total, started = path.read_bytes().count(b"\n"), time.monotonic()
    subprocess.run([*MUMD, "publish", path, *address], check=True, capture_output=True)
    print(f"publish: {total / (time.monotonic() - started):,.0f} posts/s")
    replay, one = replay_speed(deployment, path, "--frozen"), kafka_speed(deployment, total, 1, "--frozen")
    print(f"frozen: {one:,.0f} posts/s from Kafka, {replay:,.0f} from the file: {one / replay:.0%}")
    if tools:
        stop_all(deployment)
        baseline = script(tools / "baseline.py", "stream", path, deployment.redis.url).figures["tweets_per_s"]
        print(f"frozen: {one / baseline:.1f} times the baseline's {baseline:,.0f}")
    output = "--output-topic", deployment.broker.create_topic(PARTITIONS)
    print(
        f"frozen, with an output topic: {kafka_speed(deployment, total, 1, '--frozen', *output):,.0f} posts/s"
    )
    print(f"frozen, two workers: {kafka_speed(deployment, total, 2, '--frozen'):,.0f} posts/s")
    stop_all(deployment)
    replay, one = replay_speed(deployment, path), kafka_speed(deployment, total, 1)
    print(
        f"default: {one:,.0f} posts/s from Kafka, {replay:,.0f} from the file: {one / replay:.0%}", flush=True
    )


def produce(deployment, values, rate):
    """Send in turn to each partition, and return when each message was due."""
    with deployment.broker.producer(compression_type="lz4") as producer:
        producer.partitions_for(deployment.topic)
        due = time.monotonic() + np.arange(len(values)) // (rate * TICK) * TICK
        for index, value in enumerate(values):
            if (early := due[index] - time.monotonic()) > 0:
                time.sleep(early)
            producer.send(deployment.topic, value, partition=index % PARTITIONS)
    return due


def delays(deployment, posts, rate, seconds):
    """Seconds from sending each post to seeing the commit that holds it."""
    values = [
        json.dumps({**json.loads(post), "id": f"{time.time_ns()}"}).encode()
        for post in posts[: rate * seconds]
    ]
    starts = deployment.offsets()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(produce, deployment, values, rate)
        rows = watch(deployment, lambda offsets: sum(offsets) >= sum(starts) + len(values))
    waits = []
    for partition, start in enumerate(starts):
        due = sending.result()[partition::PARTITIONS]
        waits.append(rows[np.searchsorted(rows[:, 2 + partition], start + 1 + np.arange(len(due))), 0] - due)
    return np.concatenate(waits)


def idle_share(worker, seconds):
    """Of a core, once any retraining is over."""
    time.sleep(20)
    before = worker.metric("process_cpu_seconds_total")
    time.sleep(seconds)
    return (worker.metric("process_cpu_seconds_total") - before) / seconds


def take_over(deployment, posts):
    """Seconds from killing the learner until another worker has its partitions and its lease."""
    second = deployment.add_worker()
    deployment.wait_for(lambda: second.said("reading partitions"))
    deployment.retire(deployment.learner()).kill()
    killed = time.monotonic()
    delays(deployment, posts, rate=500, seconds=1)
    deployment.learner()
    return time.monotonic() - killed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path)
    parser.add_argument("--seconds", type=int, default=60, help="of the latency and the idle measurement")
    parser.add_argument("--tools", type=Path, help="the folder with baseline.py, to compare with it")
    given = parser.parse_args()
    posts = given.posts.read_bytes().splitlines()
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder, "kafka")) as broker,
        Deployment(broker, Path(folder), PARTITIONS) as deployment,
    ):
        speeds(deployment, given.posts, given.tools)
        print(f"idle: {idle_share(deployment.workers[0], given.seconds):.2%} of a core", flush=True)
        waits = 1000 * delays(deployment, posts, RATE, given.seconds)
        median, tail = np.percentile(waits, [50, 99])
        print(f"latency at {RATE:,}/s: median {median:.0f} ms, 99% {tail:.0f} ms, most {waits.max():.0f} ms")
        print(f"take-over after a kill: {take_over(deployment, posts):.1f} s")


if __name__ == "__main__":
    main()
