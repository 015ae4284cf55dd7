"""The faults that stop a batch. A bad record is not one of them: it is counted and kept."""


class MumdError(Exception):
    """A fault whose message is one sentence for the user: the cause, and what to do."""


class Unavailable(MumdError):
    """A passing fault in Redis or a source. The service waits and tries again."""


class Refused(MumdError):
    """The stored state is not what this worker believed. It reloads and carries on."""


class TooLittleText(MumdError):
    """There are too few words to learn topics from."""
