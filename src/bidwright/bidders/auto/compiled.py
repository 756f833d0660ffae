"""The policy as machine code. A decision takes microseconds, where NumPy's many small calls would take hundreds."""

from collections.abc import Callable
from types import ModuleType

import numpy as np
from numba import njit, types
from numba.extending import overload_method, register_jitable

from bidwright.bidders.auto.outlook import Outlook
from bidwright.bidders.auto.policy import Memory, Seen, decide
from bidwright.learning.mlp import Network, forward

register_jitable(forward)


@overload_method(types.Array, "__array_namespace__", strict=False)  # type: ignore[untyped-decorator]
def _array_namespace(array: object) -> Callable[[object], ModuleType]:
    return lambda array: np


@njit(cache=True, nogil=True, error_model="numpy")
def compiled_decide(
    network: Network, outlook: Outlook, memory: Memory, seen: Seen
) -> tuple[float, float, float, Memory]:
    return decide(np, network, outlook, memory, seen)
