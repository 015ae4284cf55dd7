"""Merges flags, variables and a TOML file into one validated group of settings."""

import difflib
import importlib
import os
import pkgutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from mumd.errors import MumdError


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable_of(name: str) -> str:
    return "MUMD_" + name.upper()


class Settings(BaseModel):
    """A group of settings. Names are unique across groups, and a field's description is its help."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @classmethod
    def load(cls, flags: Mapping[str, Any], config: Path | None = None) -> Self:
        """Flags win over variables, and variables over the file. A flag that is None is not given."""
        file = read_config(config) if config else {}
        values: dict[str, Any] = {}
        origins: dict[str, str] = {}
        for name, field in cls.model_fields.items():
            if flags.get(name) is not None:
                values[name], origins[name] = flags[name], flag_of(name)
            elif text := os.environ.get(variable_of(name)):
                values[name] = text.split(",") if get_origin(field.annotation) is list else text
                origins[name] = variable_of(name)
            elif name in file:
                values[name], origins[name] = file[name], f"{name} in {config}"
        try:
            return cls(**values)
        except ValidationError as error:
            # The value is left out of the message: it may be a password.
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
            if not fault["loc"]:
                raise MumdError(f"Bad settings: {cause}.") from None
            name = str(fault["loc"][0])
            raise MumdError(f"Bad setting {origins.get(name, flag_of(name))}: {cause}.") from None


def all_groups() -> list[type[Settings]]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
    return Settings.__subclasses__()


def read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise MumdError(f"Cannot read the settings file {path}: {error}.") from None
    values = {name.replace("-", "_"): value for name, value in table.items()}
    known = {name for group in all_groups() for name in group.model_fields}
    for name in sorted(values.keys() - known):
        hint = "".join(f"; did you mean {near}" for near in difflib.get_close_matches(name, known, 1))
        raise MumdError(f"{path} has an unknown setting, {name}{hint}{'?' if hint else '.'}")
    return values
