"""Real `mumd run` processes on one state and one topic. The benchmarks use them too."""

import subprocess
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from mumd.consumers.kafka.positions import Position
from mumd.errors import Unavailable
from mumd.state.checkpoint.positions import read_positions
from mumd.state.redis.meta import Meta
from tests.consumers.kafka.broker import free_port
from tests.helpers import MUMD, open_store, wait_until
from tests.state.servers import Single


class Worker:
    def __init__(self, flags, log):
        self.port, self.log, self.lines = free_port(), log, []
        command = [*MUMD, "run", "--monitor-port", self.port, *flags]
        self.process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
        self._copier = threading.Thread(target=self._copy_log, daemon=True)
        self._copier.start()

    def _copy_log(self):
        with self.process.stderr as stream, self.log.open("w", buffering=1) as file:
            for line in stream:
                self.lines.append(line)
                file.write(line)

    def metric(self, name):
        with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", self.port, 5)) as web:
            web.request("GET", "/metrics")
            page = web.getresponse().read().decode()
            return next((float(line.split()[1]) for line in page.splitlines() if line.startswith(name)), None)

    def said(self, words):
        return any(words in line for line in self.lines)

    def wait(self):
        status = self.process.wait(90)
        self._copier.join(5)
        return status


class Deployment:
    def __init__(self, broker, folder, partitions, flags=(), redis_options="", servers=Single):
        self.broker, self.folder, self.partitions = broker, folder, partitions
        self.topic = broker.create_topic(partitions)
        self.redis = servers(folder / "redis")
        self.store = open_store({"redis": self.redis.url + redis_options})
        self.snapshots = folder / "snapshots"
        self.flags = [
            *("--kafka", broker.address, "--topic", self.topic, "--kafka-group", self.topic),
            *("--redis", self.redis.url + redis_options, "--snapshots", self.snapshots, *flags),
        ]
        self.workers, self.retired = [], []

    def __enter__(self):
        self.redis.__enter__()
        return self

    def __exit__(self, *_):
        for worker in self.workers + self.retired:
            worker.process.kill()
            worker.wait()
        self.store.close()
        self.redis.__exit__()

    def add_worker(self, *flags):
        log = self.folder / f"worker-{len(self.workers) + len(self.retired):03}.log"
        self.workers.append(Worker([*self.flags, *flags], log))
        return self.workers[-1]

    def retire(self, worker):
        """From here on it may end. Any other worker that does fails the run."""
        self.workers.remove(worker)
        self.retired.append(worker)
        return worker.process

    def stop(self, worker):
        self.retire(worker).terminate()
        assert worker.wait() == 0, f"SIGTERM did not end {worker.log} cleanly"

    def wait_for(self, condition, seconds=120):
        def check():
            time.sleep(0.04)  # the workers need the cores
            for worker in self.workers:
                assert worker.process.poll() is None, f"{worker.log} ended: {''.join(worker.lines[-9:])}"
            return condition()

        return wait_until(check, seconds)

    def learner(self):
        return self.wait_for(lambda: next((w for w in self.workers if w.metric("mumd_learner")), None))

    def ask(self, question):
        """Asks the store, through any outage."""

        def answer():
            with suppress(Unavailable):
                return [question(self.store)]

        return wait_until(answer)[0]

    def offsets(self):
        """How far every shard has taken each partition."""
        stored = self.ask(lambda store: read_positions(store, "kafka:"))
        texts = (stored.get(f"kafka:{self.topic}:{partition}") for partition in range(self.partitions))
        return [Position.parse(text).offset if text else 0 for text in texts]

    def wait_until_past(self, ends, seconds=120):
        self.wait_for(lambda: all(at >= end for at, end in zip(self.offsets(), ends, strict=True)), seconds)

    def count(self, field):
        return sum(meta.count(field) for meta in self.ask(Meta.read_all))
