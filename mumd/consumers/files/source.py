"""The source that reads files, folders and standard input."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from pathlib import Path

import structlog

from mumd.consumers.decoding.parsed_block import COLUMNS
from mumd.consumers.errors import BadInput, NoPosts
from mumd.consumers.files.inputs import Input, InputOpener, check_readable, is_pipe
from mumd.consumers.files.reader import InputReader
from mumd.consumers.formats.base import format_names
from mumd.consumers.inspection import InputCounts
from mumd.consumers.replay_buffer import ReplayBuffer
from mumd.consumers.source import Positions
from mumd.errors import MumdError
from mumd.records import Batch, OffsetUpdate
from mumd.settings.inputs import InputSettings

log = structlog.get_logger()


def _log_columns(name: str, found: str) -> None:
    if "=" in found:
        log.info("columns_chosen", input=name, format=found)


class InputSource(ABC):
    """Reads finite inputs in turn. One that cannot be read holds up no other: its error comes last."""

    live = False

    def __init__(self, settings: InputSettings, batch_size: int, columns: Sequence[str] = COLUMNS) -> None:
        if settings.format not in (None, *format_names()):
            raise MumdError(f"Bad setting --format: it must be one of {', '.join(format_names())}.")
        self._settings, self._batch_size = settings, batch_size
        self._columns = list(dict.fromkeys([*columns, *COLUMNS]))
        self.formats: dict[str, dict[str, None]] = {}  # those recognised so far, by input
        # Called with the first input of each format, and of each choice of columns.
        self.announce: Callable[[str, str], None] = _log_columns
        self._announced: set[str] = set()

    @abstractmethod
    def _groups(self, opener: InputOpener) -> dict[str, list[Input]]:
        """The inputs, under the name of what the user gave."""

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        with InputOpener(self._settings) as opener:
            groups = self._groups(opener)
            run = _Pass(positions, [file for group in groups.values() for file in group])
            for name, group in groups.items():
                inputs = (one for file in group for one in opener.unpacked(file))
                yield from self._read_group(name, inputs, run)
        empty = {
            f"{name} {counts.why_empty()}": counts for name, counts in run.counts.items() if counts.is_empty
        }
        gave_nothing = len(empty) == len(run.counts)
        for cause in (cause for cause, counts in empty.items() if counts.is_suspect and not gave_nothing):
            log.warning("file_without_posts", cause=cause)
        if problems := run.problems or (list(empty) if gave_nothing else []):
            others = f" ({len(problems) - 1:,} more could not be read either)" if problems[1:] else ""
            raise MumdError(f"{problems[0]}{others}.")

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:  # noqa: B027 (a file can be read again)
        pass

    def close(self) -> None:  # noqa: B027 (files are closed as their reading ends)
        pass

    def _read_group(self, name: str, group: Iterable[Input], run: "_Pass") -> Iterator[Batch]:
        not_posts: list[str] = []
        count = 0
        for source in group:
            reader = InputReader(source, self._settings, self._batch_size, self._columns)
            try:
                for batch in reader.batches(run.positions):
                    self._note(source.name, reader.formats)
                    yield run.noted(batch, source)
                run.counts[source.name] = reader.counts
            except BadInput as error:
                ignorable = source.incidental and isinstance(error, NoPosts)
                (not_posts if ignorable else run.problems).append(f"{source.name} {error}")
            count += 1
            run.done += source.size
        if len(not_posts) == count:
            # The longest cause is the one that lists columns, rather than a README's.
            run.problems += sorted(not_posts, key=len, reverse=True) or [f"{name} holds no file of posts"]
        else:
            for cause in not_posts:
                log.warning("file_passed_over", cause=cause)

    def _note(self, name: str, formats: dict[str, None]) -> None:
        self.formats[name] = formats
        for found in [found for found in formats if found not in self._announced]:
            self._announced.add(found)
            self.announce(name, found)


class _Pass:
    """How far one pass over the inputs has come, with the offset updates that are not yet committed."""

    def __init__(self, stored: Positions, inputs: Sequence[Input]) -> None:
        self._stored = stored
        self._moved: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._total = 0 if any(source.pipe for source in inputs) else sum(source.size for source in inputs)
        self.done = 0.0
        self.problems: list[str] = []
        self.counts: dict[str, InputCounts] = {}  # of the inputs that were read to their end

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
        columns: Sequence[str] = COLUMNS,
    ) -> None:
        super().__init__(settings, batch_size, columns)
        for path in paths:
            check_readable(path)
        self._paths = list(dict.fromkeys(paths))
        self._retained = ReplayBuffer(super().batches) if any(map(is_pipe, paths)) else None

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        return self._retained.batches(positions) if self._retained else super().batches(positions)

    def _groups(self, opener: InputOpener) -> dict[str, list[Input]]:
        return {str(path): opener.files(path) for path in self._paths}
