"""Merges flags, variables and a TOML file into one validated group of settings."""

import difflib
import importlib
import pkgutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, get_origin

from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from mumd.errors import MumdError


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


class Settings(BaseSettings):
    """A group of settings. Names are unique across groups, and a field's description is its help."""

    model_config = SettingsConfigDict(
        frozen=True, defer_build=True, allow_inf_nan=False, enable_decoding=False
    )

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any]:
        """Only `load` reads variables: the demo must not write to the server that MUMD_REDIS names."""
        return (sources["init_settings"],)

    @classmethod
    def load(cls, flags: Mapping[str, Any], config: Path | None = None) -> Self:
        """Flags win over variables, and variables over the file. A flag that is None is not given."""
        fields, file = cls.model_fields, read_config(config) if config else {}
        variables = EnvSettingsSource(cls, env_prefix="MUMD_", env_ignore_empty=True)()
        lists = {
            n: text.split(",") for n, text in variables.items() if get_origin(fields[n].annotation) is list
        }
        given = {name: value for name, value in flags.items() if value is not None}
        values = {name: value for name, value in (file | variables | lists | given).items() if name in fields}
        origins = {name: f"{name} in {config}" for name in file}
        origins |= {name: f"MUMD_{name.upper()}" for name in variables} | {n: flag_of(n) for n in given}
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
