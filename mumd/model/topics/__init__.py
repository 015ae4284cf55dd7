"""The lasting interests over which profiles are kept, learned from the stream."""

from mumd.model.topics.layer import Topics
from mumd.model.topics.retraining import train

__all__ = ["Topics", "train"]
