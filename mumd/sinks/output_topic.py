"""--output-topic: a message for each counted post, and a tombstone for each erased user, keyed by author."""

import polars as pl

from mumd.consumers.kafka.publisher import Message, Publisher
from mumd.errors import MumdError
from mumd.settings.kafka import BrokerSettings

_RANKS = ("", "_2", "_3")
_TOPICS = pl.concat_list(
    pl.struct(id=f"topic{rank}", weight=pl.col(f"weight{rank}").cast(pl.Float64).round(4)) for rank in _RANKS
).list.filter(pl.element().struct.field("id") >= 0)
_TIME = (pl.col("time").fill_nan(None) * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))


class OutputTopic:
    """The commit keeps what is to be sent in Redis until a call here has returned."""

    position = 0  # nothing that was sent can be taken back

    def __init__(self, settings: BrokerSettings, topic: str) -> None:
        self.name, self._topic, self._publisher = f"kafka:{topic}", topic, Publisher(settings, topic)

    def rewind(self, position: int) -> None:
        """Delivery is at least once."""

    def send(self, posts: pl.DataFrame) -> None:
        values = posts.select(
            "id",
            "user",
            time=_TIME.dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"),
            topics=_TOPICS,
            story=pl.when(pl.col("story") >= 0).then("story"),
            epoch="epoch",
        ).write_ndjson()
        self._publish(list(map(Message, values.encode().splitlines(), posts["user"].cast(pl.Binary))))

    def erase(self, users: list[str]) -> None:
        self._publish([Message(None, user.encode()) for user in users])

    def close(self) -> None:
        self._publisher.close()

    def _publish(self, messages: list[Message]) -> None:
        if self._publisher.send(messages):
            raise MumdError(
                f"Kafka topic {self._topic} refuses messages as too large: raise max.message.bytes."
            )
