"""The policy as machine code. A decision takes microseconds, where NumPy's many small calls would take hundreds."""

import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np
from numba import njit, types
from numba.extending import overload_method, register_jitable

from bidwright.bidders.auto.evidence import Memory, Seen
from bidwright.bidders.auto.outlook import Outlook
from bidwright.bidders.auto.policy import decide
from bidwright.learning import mlp
from bidwright.learning.mlp import Network

Decision = tuple[float, float, float, Memory]

register_jitable(mlp.forward)


@overload_method(types.Array, "__array_namespace__", strict=False)  # type: ignore[call-arg]
def _array_namespace(array: object) -> Callable[[object], ModuleType]:
    return lambda array: np


def _compile(sources_checksum: int) -> Callable[[Network, Outlook, Memory, Seen], Decision]:
    """Numba's cache doesn't notice edits to other files, but it does key on what a function closes over."""

    @njit(cache=True, nogil=True, error_model="numpy")
    def compiled(network: Network, outlook: Outlook, memory: Memory, seen: Seen) -> Decision:
        _ = sources_checksum
        return decide(np, network, outlook, memory, seen)

    return compiled


_SOURCES = [Path(mlp.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
compiled_decide = _compile(zlib.crc32(b"".join(map(Path.read_bytes, _SOURCES))))
