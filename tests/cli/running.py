"""Runs a command in this process, which spares a test the start of Python."""

import importlib
import pkgutil

from typer.testing import CliRunner

from mumd import cli
from mumd.cli.app import app

for module in pkgutil.iter_modules(cli.__path__):
    importlib.import_module(f"mumd.cli.{module.name}")


def run(*arguments):
    """What it prints. A fault is raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
