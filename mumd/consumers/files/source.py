"""The source that reads files, folders and standard input."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import structlog

from mumd.consumers.errors import BadInput, NoPosts
from mumd.consumers.files.inputs import Input, Opened, check_readable, is_pipe
from mumd.consumers.files.reader import InputReader
from mumd.consumers.formats.base import format_names
from mumd.consumers.replay_buffer import ReplayBuffer
from mumd.consumers.source import POST_SCHEMA, Batch, Positions
from mumd.errors import MumdError
from mumd.records import OffsetUpdate
from mumd.settings.inputs import InputSettings


class InputSource(ABC):
    """Reads finite inputs in turn. One that cannot be read holds up no other: its error comes last."""

    live = False

    def __init__(
        self, settings: InputSettings, batch_size: int, columns: Sequence[str] = tuple(POST_SCHEMA)
    ) -> None:
        if settings.format not in (None, *format_names()):
            raise MumdError(f"Bad setting --format: it must be one of {', '.join(format_names())}.")
        self._settings, self._batch_size, self._columns = settings, batch_size, columns
        self.formats: dict[str, dict[str, None]] = {}  # those recognised so far, by input

    @abstractmethod
    def _groups(self, opened: Opened) -> dict[str, list[Input]]:
        """The inputs, under the name of what the user gave."""

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        problems: list[str] = []
        with Opened(self._settings) as opened:
            groups = self._groups(opened)
            run = _Pass(positions, [source for group in groups.values() for source in group])
            for name, group in groups.items():
                yield from self._read_group(name, group, run, problems)
        if problems:
            others = f" ({len(problems) - 1:,} more could not be read either)" if problems[1:] else ""
            raise MumdError(f"{problems[0]}{others}.")

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:  # noqa: B027 (only a pipe needs to know)
        pass

    def close(self) -> None:  # noqa: B027 (files are closed as their reading ends)
        pass

    def _read_group(
        self, name: str, group: list[Input], run: "_Pass", problems: list[str]
    ) -> Iterator[Batch]:
        not_posts: list[str] = []
        for source in group:
            reader = InputReader(source, self._settings, self._batch_size, self._columns)
            try:
                for batch in reader.batches(run.positions):
                    self.formats[source.name] = reader.formats
                    yield run.noted(batch, source)
            except BadInput as error:
                ignorable = source.incidental and isinstance(error, NoPosts)
                (not_posts if ignorable else problems).append(f"{source.name} {error}")
            run.done += source.size
        if len(not_posts) == len(group):
            # The longest cause is the one that lists columns, rather than a README's.
            problems += sorted(not_posts, key=len, reverse=True) or [f"{name} holds no file of posts"]
        else:
            for cause in not_posts:
                structlog.get_logger().warning("file_passed_over", cause=cause)


class _Pass:
    """How far one pass over the inputs has come, with the offset updates that are not yet committed."""

    def __init__(self, stored: Positions, inputs: Sequence[Input]) -> None:
        self._stored = stored
        self._moved: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._total = 0 if any(source.pipe for source in inputs) else sum(source.size for source in inputs)
        self.done = 0

    def positions(self, prefix: str) -> dict[str, str]:
        return self._stored(prefix) | self._moved[prefix]

    def noted(self, batch: Batch, source: Input) -> Batch:
        for key, _, after in batch.offsets:
            self._moved[key.rstrip("0123456789")][key] = after
        behind = self.done + source.size * (batch.progress or 0)
        batch.progress = behind / self._total if self._total else None
        return batch


class FileSource(InputSource):
    """The path "-" is standard input. Besides a post's usual `columns` there are lang, place and retweet."""

    def __init__(
        self,
        paths: Sequence[Path],
        settings: InputSettings,
        batch_size: int = 10_000,
        columns: Sequence[str] = tuple(POST_SCHEMA),
    ) -> None:
        super().__init__(settings, batch_size, columns)
        for path in paths:
            check_readable(path)
        self._paths = list(dict.fromkeys(paths))
        self._retained = ReplayBuffer(super().batches) if any(map(is_pipe, paths)) else None

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        return self._retained.batches(positions) if self._retained else super().batches(positions)

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:
        if self._retained:
            self._retained.committed(offsets)

    def _groups(self, opened: Opened) -> dict[str, list[Input]]:
        return {str(path): opened.inputs(path) for path in self._paths}
