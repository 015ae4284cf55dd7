"""Tells a stray bad message, which is passed over, from a topic that this worker cannot read."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

from mumd.consumers import limits
from mumd.consumers.kafka.registry import NO_REGISTRY, UNSUPPORTED_SCHEMA
from mumd.errors import MumdError
from mumd.records import Reject

STRAYS_IN_A_ROW = 100  # in a topic that has had readable messages
STRAYS_UNSUPPORTED = 10  # since the worker started; more means a producer that writes another format
PATIENCE_SECONDS = 5.0  # for a readable message to follow


class UnreadableGuard:
    """For one topic. `was_read` says whether any worker has stored a message of it."""

    def __init__(self, was_read: Callable[[], bool]) -> None:
        self._was_read = was_read
        self._readable = False
        self._in_a_row = self._unsupported = 0
        self._waiting_since: float | None = None

    def lets_pass(self, messages: int, rejects: Sequence[Reject]) -> bool:
        """If not, ask again with the same messages and all that follow. Raises when that is no use."""
        unsupported = [reject for reject in rejects if reject.reason in (NO_REGISTRY, UNSUPPORTED_SCHEMA)]
        if self._unsupported + len(unsupported) > STRAYS_UNSUPPORTED:
            raise _stop("Some of its messages cannot be read", unsupported[0])
        if len({(reject.source, reject.line) for reject in rejects}) < messages:
            self._readable, self._in_a_row = True, 0
        elif self._in_a_row + messages <= STRAYS_IN_A_ROW and (self._readable or self._was_read()):
            self._in_a_row += messages
        else:
            self._waiting_since = self._waiting_since or time.monotonic()
            if (
                messages < limits.OPENING_REJECTS
                and time.monotonic() < self._waiting_since + PATIENCE_SECONDS
            ):
                return False
            commonest = Counter(reject.reason for reject in rejects).most_common(1)[0][0]
            example = next(reject for reject in rejects if reject.reason == commonest)
            raise _stop(f"None of its next {messages:,} messages can be read", example)
        self._unsupported += len(unsupported)
        self._waiting_since = None
        return True


def _stop(finding: str, example: Reject) -> MumdError:
    topic, _, partition = example.source.rpartition(":")
    return MumdError(
        f"Cannot read on in Kafka topic {topic}. {finding}: offset {example.line} of partition {partition} "
        f"{example.detail.rstrip('.')}. Mend that, or pass over them with --skip-unreadable."
    )
