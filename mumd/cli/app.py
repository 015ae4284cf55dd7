"""The Typer application, and the decorator that turns groups of settings into flags."""

import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperGroup

from mumd.settings.base import Settings, flag_of

_PANELS = {
    "Take posts in": "demo replay run collect publish inspect",
    "Users": "profile history compare similar users audience groups members group-history associations rank",
    "The stream": "status topics topic themes stories story trending timeline events classify rejects",
    "Take results out": "serve report export study",
    "Look after the state": "codebook snapshot forget",
}
_PANEL_OF = {command: panel for panel, commands in _PANELS.items() for command in commands.split()}


class _InPanels(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        for name, command in self.commands.items():
            command.rich_help_panel = _PANEL_OF.get(name)  # type: ignore[attr-defined]
        return [name for name in {**_PANEL_OF, **self.commands} if name in self.commands]


app = typer.Typer(
    cls=_InPanels,
    help="Live topic profiles of everyone on a stream of short posts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks print local variables: passwords and posts
)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Limit = Annotated[int | None, typer.Option("--limit", min=1, help="Show at most this many.")]
_CONFIG = typer.Option("--config", envvar="MUMD_CONFIG", help="A TOML file of settings.")


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    if version:
        from importlib import metadata

        print(f"mumd {metadata.version('mumd')}")
        raise typer.Exit


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter typed as a group of settings by that group's flags."""
    parameters = inspect.signature(command).parameters.values()
    groups = {
        parameter.name: parameter.annotation
        for parameter in parameters
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, Settings)
    }

    @functools.wraps(command)
    def wrapper(config: Path | None, **arguments: Any) -> None:
        loaded = {
            name: group.load({field: arguments.pop(field) for field in group.model_fields}, config)
            for name, group in groups.items()
        }
        command(**arguments, **loaded)

    own = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in parameters if p.name not in groups]
    flags = [flag for group in groups.values() for flag in _flags(group)]
    signature = inspect.Signature([*own, _parameter("config", Path, _CONFIG), *flags])
    wrapper.__signature__ = signature  # type: ignore[attr-defined]
    wrapper.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
    return wrapper


def _parameter(name: str, kind: Any, option: Any) -> inspect.Parameter:
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _flags(group: type[Settings]) -> Iterator[inspect.Parameter]:
    """Flags arrive as text, so that pydantic alone judges a value, wherever it came from."""
    for name, field in group.model_fields.items():
        kinds = {field.annotation, *get_args(field.annotation)}
        kind = bool if bool in kinds else list[str] if get_origin(field.annotation) is list else str
        negation = f"/{flag_of('no_' + name)}" if field.default is True else ""
        shown = not field.is_required() and kind is str and field.default is not None
        option = typer.Option(
            flag_of(name) + negation,
            help=field.description,
            metavar="N" if kinds & {int, float} else "PATH" if Path in kinds else None,
            show_default=str(field.default) if shown else False,
            rich_help_panel=group.__name__.removesuffix("Settings"),
        )
        yield _parameter(name, kind, option)
