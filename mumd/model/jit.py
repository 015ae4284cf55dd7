"""The one way in which mumd compiles a kernel."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp"},  # lets sums vectorise; NaN and infinity still hold
    "forceinline": True,
    "_nrt": False,  # kernels allocate nothing, so they need not count references to arrays
    "no_cfunc_wrapper": True,  # unused, and slow to compile
}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, keep the result on disk if possible, and let other threads run meanwhile."""
    folder, configured = _cache_folder(function.__module__), vars(numba.config)["CACHE_DIR"]
    vars(numba.config)["CACHE_DIR"] = folder or configured
    try:
        return cast(Callable[P, R], numba.njit(function, cache=bool(folder), **_OPTIONS))
    finally:
        vars(numba.config)["CACHE_DIR"] = configured


@cache
def _cache_folder(module: str) -> str | None:
    """numba notices edits only in a kernel's own file, so the folder is named by all that it imports."""
    digest = hashlib.sha256(b"".join(_sources(module, set()))).hexdigest()[:16]
    beside = Path(sys.modules[module].__file__ or "").with_name("__pycache__")
    personal = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "mumd")
    for parent in (Path(os.environ.get("NUMBA_CACHE_DIR") or beside), personal):
        with suppress(OSError, RuntimeError):  # the latter for a user with no home
            (folder := Path(parent, f"kernels-{digest}").expanduser()).mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return str(folder)
    return None


def _sources(module: str, seen: set[str]) -> list[bytes]:
    """The source of a module, and of each module of its own package that it imports, at any depth."""
    if module in seen or not (path := getattr(sys.modules.get(module), "__file__", None)):
        return []
    seen.add(module)
    source = Path(path).read_bytes()
    imports = re.findall(rf"^from ({module.split('.')[0]}\S*) import (\([^)]*|.*)", source.decode(), re.M)
    names = [
        name for base, rest in imports for name in (base, *(f"{base}.{n}" for n in re.findall(r"\w+", rest)))
    ]
    return [source, *(each for name in names for each in _sources(name, seen))]
