"""What a study finds, and the folder that it is written to."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from mumd.errors import MumdError
from mumd.tables import write_csv

REPORT, SUMMARY = "report.html", "summary.json"
_DECIMALS = 4


@dataclass
class Results:
    """The report is drawn from these alone, so that whatever it shows can be had as a file."""

    figures: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)


class _Written(msgspec.Struct):
    tables: list[str]


class Folder:
    def __init__(self, path: Path, inputs: Iterable[Path | None]) -> None:
        """Fails now, rather than after minutes of work, if nothing can be written."""
        if path.exists() and not path.is_dir():
            raise MumdError(f"Bad setting --out: {path} is a file, and the study needs a folder.")
        self._inputs = {given.resolve() for given in inputs if given}
        if self._inputs.intersection([path.resolve(), *path.resolve().parents]):
            raise MumdError(f"Bad setting --out: {path} is in a folder that the study reads; choose another.")
        path.mkdir(parents=True, exist_ok=True)
        if not os.access(path, os.W_OK):
            raise MumdError(f"Bad setting --out: {path} cannot be written to.")
        self.path = path

    def check_free(self, file: Path) -> None:
        if file.resolve() in self._inputs:
            raise MumdError(f"The study would overwrite its own input, {file}: write somewhere else.")
        if file.is_dir():
            raise MumdError(f"The study cannot write the file {file}, which is a folder.")

    def write(self, results: Results, report: str) -> Path:
        """Gives the report's path."""
        files = {f"{name}.csv": table for name, table in results.tables.items()}
        for name in (*files, REPORT, SUMMARY):
            self.check_free(self.path / name)
        for stale in self._earlier_tables():
            stale.unlink()
        for name, table in files.items():
            with (self.path / name).open("wb") as file:
                write_csv(table.with_columns(pl.selectors.float().cast(pl.Float64).round(_DECIMALS)), file)
        summary = msgspec.json.encode(results.figures | {"tables": list(files)})
        (self.path / SUMMARY).write_bytes(msgspec.json.format(summary) + b"\n")
        (self.path / REPORT).write_text(report, "utf-8")
        return self.path / REPORT

    def _earlier_tables(self) -> list[Path]:
        """Those of the last study here: left beside new ones, their ids would mean something else."""
        with suppress(OSError, msgspec.DecodeError):
            names = msgspec.json.decode((self.path / SUMMARY).read_bytes(), type=_Written).tables
            tables = [path for path in self.path.glob("*.csv") if path.name in names]
            return [path for path in tables if path.resolve() not in self._inputs]
        return []
