"""What is happening on the stream: stories, their timeline, what is trending, and drift."""

from mumd.model.currents.layer import Currents

__all__ = ["Currents"]
