"""Faults of a question, which the HTTP API tells apart from faults of the state."""

from mumd.errors import MumdError


class Unknown(MumdError):
    """There is no such user, topic, story or group."""


class BadQuestion(MumdError):
    """The question has no answer, whatever is stored."""
