"""Turns the paths that a user gave into the inputs that they hold."""

import contextlib
import errno
import functools
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import IO, NamedTuple, cast

from mumd.consumers.errors import BadInput, NoPosts
from mumd.consumers.files.chunks import DAMAGE, Chunk, as_text, decompressed, magic_of
from mumd.consumers.files.pipe import Pipe
from mumd.consumers.files.twitter_archive import Opener, archive_chunks
from mumd.consumers.files.typed_tables import parquet_chunks
from mumd.consumers.formats.archive import POST_FILES
from mumd.errors import MumdError
from mumd.settings.inputs import InputSettings

STDIN = Path("-")
_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1"
# RuntimeError is zipfile's, for a password or a compression that it lacks.
_UNREADABLE: tuple[type[Exception], ...] = (*DAMAGE, RuntimeError)
# Any of these makes a folder a personal archive, even one that has lost its posts.
_ARCHIVE_SIGNS = re.compile(rf"{POST_FILES.pattern}|direct-messages\.js")


class Input(NamedTuple):
    name: str
    size: int  # on disk, or 0 if unknown
    chunks: Opener  # from the start, at each call
    incidental: bool = False  # found in a folder or a zip, where it may be something other than posts
    pipe: Pipe | None = None


def check_readable(path: Path) -> None:
    if path != STDIN and not os.access(path, os.R_OK):
        cause = os.strerror(errno.EACCES if os.path.exists(path) else errno.ENOENT)  # noqa: PTH110
        raise MumdError(f"Cannot read {path}: {cause.lower()}.")


def is_pipe(path: Path) -> bool:
    return path == STDIN or not (path.is_file() or path.is_dir())


class Opened(contextlib.ExitStack):
    """Lists inputs, and on leaving closes the zips and pipes that they are read from."""

    def __init__(self, settings: InputSettings) -> None:
        super().__init__()
        self._settings = settings

    def inputs(self, path: Path) -> list[Input]:
        if is_pipe(path):
            return self._piped(path)
        if path.is_dir():
            files = (file for file in path.rglob("*") if file.is_file())
            found = self._among({file.relative_to(path): self._file(file) for file in files})
            return [inner._replace(incidental=True) for file in found for inner in self._unzipped(file)]
        if POST_FILES.fullmatch(path.name):
            siblings = {
                file.name: self._file(file).chunks for file in path.parent.glob("*.js") if file.is_file()
            }
            return [self._archived(self._file(path), siblings)]
        return self._unzipped(self._file(path))

    def _file(self, path: Path) -> Input:
        size = path.stat().st_size
        return Input(str(path), size, functools.partial(self._chunks, lambda: path.open("rb"), size))

    def _piped(self, path: Path) -> list[Input]:
        name = "standard input" if path == STDIN else str(path)
        descriptor = (sys.stdin if path == STDIN else self.enter_context(path.open("rb"))).fileno()
        pipe = self.enter_context(Pipe(descriptor))
        stream = cast(IO[bytes], pipe)
        if magic_of(stream).startswith(_ZIP):
            return self._members(name, lambda: stream)
        return [
            Input(
                name, 0, functools.partial(self._chunks, lambda: contextlib.nullcontext(stream), 0), pipe=pipe
            )
        ]

    def _unzipped(self, file: Input) -> list[Input]:
        path = Path(file.name)
        with contextlib.suppress(OSError), path.open("rb") as stream:
            if not magic_of(stream).startswith(_ZIP):
                return [file]
        return self._members(file.name, lambda: path)

    def _members(self, name: str, source: Callable[[], Path | IO[bytes]]) -> list[Input]:
        def opened(member: zipfile.ZipInfo) -> IO[bytes]:
            with zipfile.ZipFile(source()) as archive:  # its file stays open until the member is closed
                return archive.open(member)

        try:
            with zipfile.ZipFile(source()) as archive:
                members = {PurePath(info.filename): info for info in archive.infolist() if not info.is_dir()}
        except DAMAGE as error:
            return [
                _refused(name, BadInput(f"cannot be opened ({getattr(error, 'strerror', 'a damaged zip')})"))
            ]
        if members.keys() & {PurePath("[Content_Types].xml"), PurePath("mimetype")}:
            return [_refused(name, NoPosts("is a spreadsheet or a document; save it as CSV in UTF-8"))]
        return self._among(
            {
                path: Input(
                    f"{name}/{path}",
                    info.compress_size,
                    functools.partial(
                        self._chunks, functools.partial(opened, info), info.file_size, info.compress_size
                    ),
                    incidental=True,
                )
                for path, info in members.items()
            }
        )

    def _among(self, files: Mapping[PurePath, Input]) -> list[Input]:
        """The files of a folder or zip in the order of their names; of an archive, only its posts."""
        shown = sorted(
            (path for path in files if not any(part.startswith((".", "__MACOSX")) for part in path.parts)),
            key=_natural,
        )
        folders = {path.parent for path in shown if _ARCHIVE_SIGNS.fullmatch(path.name)}
        roots = {folder.parent if folder.name == "data" else folder for folder in folders}
        inputs = []
        for path in shown:
            if POST_FILES.fullmatch(path.name):
                siblings = {other.name: files[other].chunks for other in shown if other.parent == path.parent}
                inputs.append(self._archived(files[path], siblings))
            elif roots.isdisjoint(path.parents):
                inputs.append(files[path])
        return inputs

    def _archived(self, posts: Input, siblings: Mapping[str, Opener]) -> Input:
        return posts._replace(chunks=lambda: archive_chunks(posts.chunks, siblings, self._settings.user))

    def _chunks(
        self,
        opener: Callable[[], contextlib.AbstractContextManager[IO[bytes]]],
        size: int,
        packed_size: int | None = None,
    ) -> Iterator[Chunk]:
        try:
            with opener() as stream:
                if magic_of(stream).startswith(_PARQUET):
                    yield from parquet_chunks(stream, size)
                else:
                    yield from as_text(decompressed(stream, size, packed_size), self._settings.encoding)
        except _UNREADABLE as error:
            raise BadInput(f"cannot be read ({getattr(error, 'strerror', None) or error})") from None


def _refused(name: str, error: BadInput) -> Input:
    def chunks() -> Iterator[Chunk]:
        raise error

    return Input(name, 0, chunks)


def _natural(path: PurePath) -> list[str]:
    """So that part2 comes before part10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]
