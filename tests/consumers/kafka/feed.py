"""Keeps a topic supplied during a fault run, and remembers what went where."""

import itertools
import json
import random
import threading
from typing import NamedTuple

from kafka import KafkaProducer

from mumd.synthetic import stream

TICK = 0.1
START = 1_700_000_000


class Sent(NamedTuple):
    id: str | None
    user: str | None  # None for a message that is no post
    time: int | None = None


class Feed:
    """Each dated post has a second of its own, which the audit looks for. A quarter have no id or time."""

    def __init__(self, deployment, seed, rate):
        self._topic, self._rate, self._random = deployment.topic, rate, random.Random(seed)
        self._producer = KafkaProducer(
            bootstrap_servers=deployment.broker.address, reconnect_backoff_max_ms=200
        )
        self._posts = itertools.cycle(stream(50_000, seed).select("user", "text").rows())
        self._numbers, self._with_ids = itertools.count(), []
        self.partitions = [[] for _ in range(deployment.partitions)]  # by offset; None where lost
        self.paused = threading.Lock()
        self._stop, self._thread, self._fault = threading.Event(), threading.Thread(target=self._run), None

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self._producer.close(timeout=1)
        assert not self._fault, self._fault

    def _run(self):
        try:
            while not self._stop.wait(TICK):
                self.send(round(self._rate * TICK))
        except Exception as fault:
            self._fault = fault

    def send(self, count):
        with self.paused:
            receipts = []
            for _ in range(count):
                (sent, value), partition = self._message(), self._random.randrange(len(self.partitions))
                receipts.append((sent, self._producer.send(self._topic, value, partition=partition)))
            for sent, receipt in receipts:
                place = receipt.get(60)
                assert place.offset == len(self.partitions[place.partition])
                self.partitions[place.partition].append(sent)

    def _message(self):
        chance = self._random.random()
        if chance < 0.002:
            return Sent(None, None), b'{"cut short'
        if chance < 0.02 and self._with_ids:
            return self._random.choice(self._with_ids[-5000:])
        user, text = next(self._posts)
        number = next(self._numbers)
        sent = Sent(str(number) if chance < 0.5 else None, user, START + number if chance < 0.75 else None)
        # The added word is one that every model knows, so no post may be skipped.
        message = sent, json.dumps({**sent._asdict(), "text": f"{text} sunrise"}).encode()
        if sent.id:
            self._with_ids.append(message)
        return message

    def ends(self):
        return list(map(len, self.partitions))

    def lose(self, partition, start, end):
        self.partitions[partition][start:end] = [None] * (end - start)

    def truth(self):
        """The number of messages that Kafka offered, and the distinct posts among them."""
        offered = [sent for partition in self.partitions for sent in partition if sent]
        posts = [*{sent for sent in offered if sent.id}, *(sent for sent in offered if not sent.id)]
        return len(offered), [sent for sent in posts if sent.user]
