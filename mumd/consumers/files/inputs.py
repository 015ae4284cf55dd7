"""Turns the paths that a user gave into the inputs that they hold."""

import contextlib
import errno
import functools
import io
import itertools
import os
import re
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path, PurePath
from typing import IO, NamedTuple, cast

from mumd.consumers import avro, limits
from mumd.consumers.errors import BadInput
from mumd.consumers.files.chunks import (
    DAMAGE,
    Chunk,
    as_text,
    check_expansion,
    decompressed,
    line_chunks,
    magic_of,
    opening_of,
)
from mumd.consumers.files.pipe import Pipe
from mumd.consumers.files.twitter_archive import Opener, archive_chunks
from mumd.consumers.files.typed_tables import open_workbook, parquet_chunks, sheet_chunks
from mumd.consumers.formats.archive import POST_FILES
from mumd.errors import MumdError
from mumd.settings.inputs import InputSettings
from mumd.state.redis.embedded import LOG_FOLDER

STDIN = Path("-")
_ZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_TAR = re.compile(rb"(?s)(?=.{0,156}\0).{257}ustar")
# RuntimeError is zipfile's, for a password or a compression that it lacks.
_UNREADABLE: tuple[type[Exception], ...] = (*DAMAGE, RuntimeError)
# Any of these makes a folder a personal archive, even one that has lost its posts.
_ARCHIVE_SIGNS = re.compile(rf"{POST_FILES.pattern}|direct-messages\.js")
_MONTHS_FOLDER = ("data", "js", "tweets")  # where an archive from before 2019 has its posts

Stream = Callable[[], contextlib.AbstractContextManager[IO[bytes]]]


class Input(NamedTuple):
    name: str
    size: float  # its share of the bytes on disk, or 0 if unknown
    chunks: Opener  # from the start, at each call
    stream: Stream | None = None  # its bytes as they are stored, if it may hold other inputs
    incidental: bool = False  # found in a folder or an archive, where it may be something other than posts
    pipe: Pipe | None = None


def check_readable(path: Path) -> None:
    if path != STDIN and not os.access(path, os.R_OK):
        cause = os.strerror(errno.EACCES if os.path.exists(path) else errno.ENOENT)  # noqa: PTH110
        raise MumdError(f"Cannot read {path}: {cause.lower()}.")


def is_pipe(path: Path) -> bool:
    return path == STDIN or not (path.is_file() or path.is_dir())


def read_text(path: Path, settings: InputSettings) -> bytes:
    """One small file, or a workbook's first sheet, in UTF-8. Raises BadInput."""
    with InputOpener(settings) as opener:
        if path.is_dir():
            raise BadInput("is not a text file: save it as CSV")
        with contextlib.closing(opener.unpacked(opener.files(path)[0])) as inputs:
            return b"".join(chunk.data for first in itertools.islice(inputs, 1) for chunk in first.chunks())


class InputOpener(contextlib.ExitStack):
    """Lists inputs, and on leaving closes the pipes that they are read from."""

    def __init__(self, settings: InputSettings) -> None:
        super().__init__()
        self._settings = settings

    def files(self, path: Path) -> list[Input]:
        if is_pipe(path):
            descriptor = (sys.stdin if path == STDIN else self.enter_context(path.open("rb"))).fileno()
            pipe = self.enter_context(Pipe(descriptor))
            name = "standard input" if path == STDIN else str(path)
            return [
                self._input(name, lambda: contextlib.nullcontext(cast(IO[bytes], pipe)), 0)._replace(
                    pipe=pipe
                )
            ]
        if path.is_dir():
            found = list(path.rglob("*"))
            states = {folder.parent for folder in found if folder.name == LOG_FOLDER}
            # A state's folder may be the given one itself, and then only its own files are left out.
            own = states - {path} | {folder / LOG_FOLDER for folder in states}
            files = (file for file in found if file.is_file() and own.isdisjoint(file.parents))
            return self._among(
                {file.relative_to(path): self._file(file) for file in files if file.suffix != ".mumd"}
            )
        if POST_FILES.fullmatch(path.name):
            siblings = {
                file.name: self._file(file).chunks for file in path.parent.glob("*.js") if file.is_file()
            }
            return [self._archived(self._file(path), siblings)]
        return [self._file(path)]

    def unpacked(self, file: Input, depth: int = 0) -> Generator[Input, None, None]:
        """The file itself, or its members or sheets. Each can be read until the next is asked for."""
        with contextlib.ExitStack() as stack:
            try:
                members = self._members(file, stack) if depth < limits.CONTAINERS else None
            except BadInput as error:
                members = [_refused(file, error)]
            except _UNREADABLE as error:
                cause = getattr(error, "strerror", None) or "a damaged zip or tar"
                members = [_refused(file, BadInput(f"cannot be opened ({cause})"))]
            if members is None:
                yield file
                return
            total = sum(member.size for member in members) or 1
            for member in members:
                yield from self.unpacked(member._replace(size=file.size * member.size / total), depth + 1)

    def _members(self, file: Input, stack: contextlib.ExitStack) -> list[Input] | None:
        if not file.stream:
            return None
        stream = stack.enter_context(file.stream())
        opening, faults = opening_of(stream), []
        if not (opening.startswith((_ZIP, _OLD_EXCEL)) or _TAR.match(opening)):
            return None
        # Members are read by seeking, which in a compressed stream means starting over.
        if not (isinstance(stream, io.BufferedReader) and opening.startswith(magic_of(stream))):
            copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (the stack closes it)
            try:
                for chunk in decompressed(stream, 0):
                    copy.write(chunk.data)
                    check_expansion(copy.tell(), file.size or stream.tell())
            except BadInput as error:
                faults.append(_refused(file, error))
            stream = copy
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        if _TAR.match(opening):
            tar = stack.enter_context(tarfile.TarFile(fileobj=stream))
            return self._tar_members(file, tar, faults)
        if opening.startswith(_ZIP):
            archive = stack.enter_context(zipfile.ZipFile(stream))
            if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
                return self._zip_members(file, archive)
        book = stack.enter_context(open_workbook(stream, size))
        return [
            Input(f"{file.name}/{sheet}", 1, functools.partial(sheet_chunks, book, sheet), incidental=True)
            for sheet in book.sheet_names
        ]

    def _zip_members(self, file: Input, archive: zipfile.ZipFile) -> list[Input]:
        return self._among(
            {
                PurePath(info.filename): self._input(
                    f"{file.name}/{info.filename}",
                    functools.partial(archive.open, info),
                    info.file_size,
                    info.compress_size,
                )
                for info in archive.infolist()
                if not info.is_dir()
            }
        )

    def _tar_members(self, file: Input, archive: tarfile.TarFile, faults: list[Input]) -> list[Input]:
        members = {}
        try:
            for info in (info for info in archive if info.isfile() and not info.issparse()):
                stream = cast(Stream, functools.partial(archive.extractfile, info))
                members[PurePath(info.name)] = self._input(f"{file.name}/{info.name}", stream, info.size)
        except tarfile.TarError:
            faults = faults or [
                _refused(file, BadInput("is cut short, so only what lies before that point was read"))
            ]
        return self._among(members) + faults

    def _file(self, path: Path) -> Input:
        return self._input(str(path), lambda: path.open("rb"), path.stat().st_size)

    def _input(self, name: str, stream: Stream, size: int, packed_size: int | None = None) -> Input:
        def chunks() -> Iterator[Chunk]:
            try:
                with stream() as opened:
                    if magic_of(opened).startswith(_PARQUET):
                        yield from parquet_chunks(opened, packed_size or opened.seek(0, os.SEEK_END))
                    elif magic_of(opened).startswith(avro.MAGIC):
                        yield from line_chunks(avro.json_lines(opened), opened, size)
                    else:
                        yield from as_text(decompressed(opened, size, packed_size), self._settings.encoding)
            except _UNREADABLE as error:
                raise BadInput(f"cannot be read ({getattr(error, 'strerror', None) or error})") from None

        return Input(name, packed_size or size, chunks, stream)

    def _among(self, files: Mapping[PurePath, Input]) -> list[Input]:
        """The files of a folder, zip or tar, by name. Of a personal archive, only its posts."""
        shown = sorted(
            (path for path in files if not any(part.startswith((".", "__MACOSX")) for part in path.parts)),
            key=_natural,
        )
        folders = {path.parent for path in shown if _ARCHIVE_SIGNS.fullmatch(path.name)}
        months = {path for path in shown if path.parts[-4:-1] == _MONTHS_FOLDER}
        roots = {folder.parent if folder.name == "data" else folder for folder in folders}
        roots |= {path.parents[len(_MONTHS_FOLDER)] for path in months}
        inputs = []
        for path in shown:
            if POST_FILES.fullmatch(path.name):
                siblings = {other.name: files[other].chunks for other in shown if other.parent == path.parent}
                inputs.append(self._archived(files[path], siblings))
            elif path in months or roots.isdisjoint(path.parents):
                inputs.append(files[path])
        return [one._replace(incidental=True) for one in inputs]

    def _archived(self, posts: Input, siblings: Mapping[str, Opener]) -> Input:
        return Input(
            posts.name, posts.size, lambda: archive_chunks(posts.chunks, siblings, self._settings.user)
        )


def _refused(file: Input, error: BadInput) -> Input:
    def chunks() -> Iterator[Chunk]:
        raise error

    return Input(file.name, 0, chunks, incidental=file.incidental)


def _natural(path: PurePath) -> list[str]:
    """So that part2 comes before part10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]
