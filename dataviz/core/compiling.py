"""Turning loops into machine code. Calling this imports numba."""

from collections.abc import Callable
from typing import Any


def jit(loop: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a loop on its first call, and keep the result for later runs where that can be."""
    import numba

    try:
        return numba.njit(cache=True, nogil=True, **options)(loop)
    except RuntimeError:  # neither the package's folder nor the home is writable
        return numba.njit(nogil=True, **options)(loop)
