"""How kernels are compiled and cached."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _digest_kernel_sources() -> str:
    folder = Path(__file__).parent
    sources = (path.read_bytes() for path in sorted([*folder.glob("*.py"), *folder.glob("text/*.py")]))
    return format(crc32(b"".join(source for source in sources if b"gampo.model.compiler" in source)), "08x")


_SOURCES_DIGEST = _digest_kernel_sources()


def compiled(function: Function) -> Function:
    """A kernel that Python calls."""
    # numba names a cache entry after its function and overlooks edits to callees in other files.
    function.__qualname__ += f"_{_SOURCES_DIGEST}"
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return cast(Function, njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A part of a kernel, which only compiled code calls."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
