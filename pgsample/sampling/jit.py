"""The one way that pgsample compiles a loop."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use and cache on disk.

    No fast-math: ANALYZE is reproduced only if every operation rounds as the server's does.
    """
    njit = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return cast(Function, njit(cache=True))
    except RuntimeError as error:  # no folder is writable, as in a read-only container
        logging.getLogger(__name__).debug("Compiling without a cache: %s", error)
        return cast(Function, njit())
