"""The process that retrains word2vec. It ends as soon as the worker that started it does."""

import os
import queue
import socket
import subprocess
import sys
import threading
from multiprocessing.connection import Connection

import structlog

from mumd.model.embedding.retraining import train
from mumd.model.parts import Part
from mumd.state.models.serialisation import pack_part, unpack_part

_NICENESS = 5  # scoring comes first


class Trainer:
    """The process is kept between jobs, since loading gensim costs about as much as a small job."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._closed = False

    def start(self) -> Connection:
        if not self._running:
            ours, theirs = socket.socketpair()
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
                    start_new_session=True,
                )
            self._running = process, Connection(ours.detach())
        return self._running[1]

    def train(self, job: Part) -> Part | None:
        """None if the process fails."""
        try:
            connection = self.start()
            connection.send_bytes(pack_part(job))
            return unpack_part(connection.recv_bytes())
        except (OSError, EOFError):
            if not self._closed:
                structlog.get_logger().warning("trainer_died")
                self._stop()
            return None

    def _stop(self) -> None:
        if running := self._running:
            self._running = None
            running[0].kill()
            running[0].wait()

    def close(self) -> None:
        self._closed = True
        self._stop()


def _serve(connection: Connection) -> None:
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                jobs.put(connection.recv_bytes())
        finally:
            os._exit(0)

    os.nice(_NICENESS)
    threading.Thread(target=listen, daemon=True).start()
    while True:
        connection.send_bytes(pack_part(train(unpack_part(jobs.get()))))


if __name__ == "__main__":
    _serve(Connection(0))
