"""The source that reads posts which a program holds in memory."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from mumd.consumers.files.chunks import Chunk, decompressed
from mumd.consumers.files.inputs import Input, InputOpener
from mumd.consumers.files.source import InputSource
from mumd.consumers.files.typed_tables import frame_chunks
from mumd.settings.inputs import InputSettings


class FrameSource(InputSource):
    """Takes a polars or pandas frame, or an iterable of dicts in any JSON format.

    The data is known by its content, as a file is. An iterable is first written to a temporary file,
    since it can be gone through only once.
    """

    def __init__(self, data: Any, settings: InputSettings, batch_size: int = 10_000) -> None:
        super().__init__(settings, batch_size)
        self._data = data.collect() if isinstance(data, pl.LazyFrame) else data
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        if not isinstance(self._data, pl.DataFrame):
            self._spool.writelines(json.dumps(row, default=_plain).encode() + b"\n" for row in _rows(data))
        self._size = self._spool.tell() or 1

    def close(self) -> None:
        self._spool.close()

    def _groups(self, opener: InputOpener) -> dict[str, list[Input]]:
        return {"the data": [Input("the data", self._size, self._chunks)]}

    def _chunks(self) -> Iterator[Chunk]:
        if isinstance(self._data, pl.DataFrame):
            return frame_chunks([self._data], len(self._data))
        return decompressed(self._spool, self._size)


def _rows(data: Any) -> Iterable[Mapping[str, Any]]:
    if not hasattr(data, "itertuples"):
        return data  # type: ignore[no-any-return]
    # A pandas frame. polars would need pyarrow to convert it.
    frame = data.reset_index() if any(data.index.names) else data
    names = [str(name) for name in frame.columns]
    return (dict(zip(names, row, strict=True)) for row in frame.itertuples(index=False, name=None))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return None if str(value) in ("<NA>", "NaT") else str(value)
