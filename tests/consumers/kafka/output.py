"""Reads a whole topic, as a program downstream would."""

from contextlib import closing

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
