"""Real `mumd run` processes on one Redis and one topic. The benchmarks use them too."""

import subprocess
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

import redis

from mumd.consumers.kafka.positions import Position
from mumd.state.redis.keys import Layout
from tests.consumers.kafka.broker import free_port
from tests.helpers import MUMD, wait_until

KEYS = Layout("mumd")


class RedisServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, protocol=2, decode_responses=True, retry=None)
        folder.mkdir(parents=True)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--appendonly", "yes", "--save", ""]
        # It inherits Python's ignoring of SIGXFSZ, so a file-size limit fails a write as a full disk does.
        self.process = subprocess.Popen(
            ["redis-server", *options], cwd=self.folder, stdout=subprocess.DEVNULL, restore_signals=False
        )
        wait_until(self._answers)

    def _answers(self):
        assert self.process.poll() is None, "Redis did not start"
        with suppress(redis.ConnectionError):
            return self.client.ping()

    def kill(self):
        self.process.kill()
        self.process.wait()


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
    def __init__(self, broker, folder, partitions, flags=(), redis_options=""):
        self.broker, self.folder, self.partitions = broker, folder, partitions
        self.topic = broker.create_topic(partitions)
        self.redis = RedisServer(folder / "redis")
        self.snapshots = folder / "snapshots"
        self.flags = [
            *("--kafka", broker.address, "--topic", self.topic, "--kafka-group", self.topic),
            *("--redis", self.redis.url + redis_options, "--snapshots", self.snapshots, *flags),
        ]
        self.workers, self.retired = [], []

    def __enter__(self):
        self.redis.start()
        return self

    def __exit__(self, *_):
        for worker in self.workers + self.retired:
            worker.process.kill()
            worker.wait()
        self.redis.kill()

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

    def offsets(self):
        stored = self.redis.client.hgetall(KEYS.positions)
        texts = (stored.get(f"kafka:{self.topic}:{partition}", "@0") for partition in range(self.partitions))
        return [Position.parse(text).offset for text in texts]

    def wait_until_past(self, ends, seconds=120):
        self.wait_for(lambda: all(at >= end for at, end in zip(self.offsets(), ends, strict=True)), seconds)

    def count(self, field):
        return int(self.redis.client.hget(KEYS.meta, field) or 0)
