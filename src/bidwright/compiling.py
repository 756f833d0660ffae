"""Compiling with Numba, and caching the result."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def compiler(*sources: Path, **options: Any) -> Callable[[Function], Function]:
    """A caching `njit` that compiles again when its own file changes, or any of these files and folders.

    Numba's cache watches only the function's own file, so it would go on running an edited helper's old code.
    """
    files = [file for source in sources for file in (sorted(source.rglob("*.py")) if source.is_dir() else [source])]
    checksum = zlib.crc32(b"".join(map(Path.read_bytes, files)))

    def compile_lazily(function: Function) -> Function:
        function.__qualname__ += f"_{checksum:08x}" * bool(files)  # the cache's files are named after it
        compiled = njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # where no folder can be written to, each run compiles
            compiled.enable_caching()
        return cast(Function, compiled)

    return compile_lazily


def helper(function: Function) -> Function:
    """Let compiled code call this function, which must allocate nothing. From Python it stays as it is.

    It makes no check for division by zero and counts no references, either of which would keep loops from vectorising.
    """
    return register_jitable(error_model="numpy", forceinline=True, _nrt=False, no_cpython_wrapper=True)(function)
