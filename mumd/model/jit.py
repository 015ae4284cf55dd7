"""The one way in which mumd compiles a kernel."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp"},  # lets sums vectorise; NaN and infinity still hold
    "forceinline": True,
    "_nrt": False,  # kernels allocate nothing, so they need not count references to arrays
    "no_cfunc_wrapper": True,  # unused, and slow to compile
}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return cast(Callable[P, R], numba.njit(function, **_OPTIONS))
