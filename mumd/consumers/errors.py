"""What can be wrong with a record or with a whole input."""

import shlex

from mumd.consumers import limits
from mumd.errors import MumdError


class BadRecord(Exception):
    """`reason` names a counter. `detail` completes "line 7 ...", and holds no post text."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason, self.detail = reason, detail


class Ambiguous(BadRecord):
    def __init__(self, role: str, *columns: str) -> None:
        flags = " or ".join(self.flag(role, column) for column in columns[:4])
        super().__init__(AMBIGUOUS, f"has several columns that could be the {role}; choose with {flags}")

    @staticmethod
    def flag(role: str, column: str) -> str:
        return shlex.join(["--field", f"{role}={column[:80]}"])


class BadInput(MumdError):
    """An input cannot be read any further. The message completes a sentence that starts with its name."""


class NoPosts(BadInput):
    """An input is something other than posts, which is no fault in a file that merely shares their folder."""


AMBIGUOUS = "ambiguous_columns"
NOT_UTF8 = ("bad_encoding", "is not UTF-8; name the file's encoding with --encoding")
TOO_DEEP = ("too_deep", f"is nested more than {limits.NESTING} deep")
