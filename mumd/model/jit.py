"""The one way in which mumd compiles a kernel."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    compiled = numba.njit(
        function,
        cache=True,
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "arcp"},  # lets sums vectorise; NaN and infinity still hold
        no_cfunc_wrapper=True,
    )
    return cast(Callable[P, R], compiled)
