"""The mumd command. Each module here adds its commands, and imports heavy code only inside them."""

import atexit
import gc
import importlib
import pkgutil
import sys

from mumd.cli.app import app
from mumd.cli.output import complain
from mumd.errors import MumdError

_NEW_OBJECTS_A_COLLECTION = 50_000  # at Python's 700, the collector slows imports and scoring


def main() -> None:
    gc.set_threshold(_NEW_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)  # spares the exit a walk over every library's objects
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    try:
        app(prog_name="mumd")
    except MumdError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.strerror}: {error.filename}." if error.filename else f"{error}.")
        sys.exit(1)
