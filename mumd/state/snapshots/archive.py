"""The file that a snapshot is kept in: a zip of named members, with a manifest of their checksums."""

import fcntl
import hashlib
import os
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel, ValidationError

from mumd.errors import MumdError
from mumd.state.redis.keys import FORMAT

PARTIAL = ".partial"
_MANIFEST = "manifest.json"
_LARGEST_MEMBER = 512 << 20  # also Redis's limit on one value


class _Versioned(BaseModel):
    format: int


class Manifest(_Versioned):
    kind: Literal["model", "full"]
    created: datetime
    namespace: str
    uuid: str  # of the state that it came from
    epoch: int
    posts: int
    users: int
    next_story: int
    shards: int = 1
    checksums: dict[str, str] = {}  # SHA-256, by member


def write_archive(path: Path, manifest: Manifest, members: Iterable[tuple[str, bytes]]) -> None:
    """The file appears whole or not at all, readable by its owner alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(PARTIAL, f".{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # tells `remove_abandoned` that its writer lives
            with zipfile.ZipFile(file, "w") as archive:
                for name, content in members:
                    archive.writestr(name, content)
                    manifest.checksums[name] = hashlib.sha256(content).hexdigest()
                archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))
            file.flush()
            os.fsync(descriptor)
            Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Remove the unfinished files of writers that were killed."""
    for partial in folder.glob(f".*.????????{PARTIAL}"):
        with suppress(OSError), partial.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if file.read(2) == b"PK":
                partial.unlink()


class Archive:
    def __init__(self, file: IO[bytes], path: Path) -> None:
        self.path = path
        with self._reading():
            self._archive = zipfile.ZipFile(file)
            text = self._read(_MANIFEST)
            if (found := _Versioned.model_validate_json(text).format) not in (1, FORMAT):
                raise MumdError(
                    f"The snapshot {path} has format {found}, and this mumd reads {FORMAT}: upgrade mumd."
                )
            self.manifest = Manifest.model_validate_json(text)
        self._folders: defaultdict[str, list[str]] = defaultdict(list)
        for name in self.manifest.checksums:
            self._folders[name[: name.rfind("/") + 1]].append(name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ValidationError:
            raise MumdError(f"The snapshot {self.path} is damaged: its manifest cannot be read.") from None
        except (
            zipfile.BadZipFile,
            zlib.error,
            KeyError,
            ValueError,
            EOFError,
            OSError,
            RuntimeError,
        ) as error:
            raise MumdError(f"The snapshot {self.path} is damaged: {str(error).strip('.')}.") from None

    def _read(self, name: str) -> bytes:
        if self._archive.getinfo(name).file_size > _LARGEST_MEMBER:
            raise zipfile.BadZipFile(f"{name} is too large")
        return self._archive.read(name)

    def member(self, name: str) -> bytes:
        with self._reading():
            content = self._read(name)
            if hashlib.sha256(content).hexdigest() != self.manifest.checksums[name]:
                raise zipfile.BadZipFile(f"{name} does not match its checksum")
            return content

    def members(self, folder: str) -> Iterator[tuple[str, bytes]]:
        """The members in a folder, by their names within it."""
        return ((name.removeprefix(folder), self.member(name)) for name in self._folders[folder])

    def verify(self) -> None:
        for name in self.manifest.checksums:
            self.member(name)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with path.open("rb") as file:
        yield Archive(file, path)
