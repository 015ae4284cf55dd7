"""Kafka as a source (source.py) and as a destination (publisher.py), through kafka-python."""
