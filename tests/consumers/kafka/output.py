"""Reads a whole topic, as a program downstream would."""

import json
from collections import Counter
from contextlib import closing
from datetime import datetime

from kafka import KafkaConsumer, TopicPartition


def read_topic(broker, topic):
    """Every record that the topic holds now, each partition's in order."""
    with closing(KafkaConsumer(bootstrap_servers=broker.address, auto_offset_reset="earliest")) as consumer:
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        ends, records = consumer.end_offsets(partitions), []
        while any(consumer.position(partition) < end for partition, end in ends.items()):
            records += [record for fetched in consumer.poll(100, 50_000).values() for record in fetched]
        return records


def audit_output(broker, topic, posts, forgotten=()):
    """`posts` has the (id, user, seconds) of every post sent, those of forgotten users included.

    Each post of the other users is in the output topic, nothing else is, and a tombstone ends each forgotten
    user's messages. Returns the number of repeats.
    """
    records, written = read_topic(broker, topic), Counter()
    for record in filter(lambda record: record.value, records):
        post = json.loads(record.value)
        assert record.key.decode() == post["user"] and post["topics"]
        written[
            post["id"], post["user"], post["time"] and datetime.fromisoformat(post["time"]).timestamp()
        ] += 1
    sent = Counter(map(tuple, posts))
    missing = Counter({post: count for post, count in sent.items() if post[1] not in forgotten}) - written
    assert not missing, f"{missing.total()} posts are not in the output topic, such as {next(iter(missing))}"
    assert written.keys() <= sent.keys()
    latest = {record.key.decode(): record.value for record in records}
    assert {user for user, value in latest.items() if value is None} == set(forgotten)
    return (written - sent).total()
