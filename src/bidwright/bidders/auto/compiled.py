"""The policy as machine code. A decision takes microseconds, where NumPy's many small calls would take hundreds."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np
from numba import types
from numba.extending import overload_method, register_jitable

from bidwright.bidders.auto.evidence import Memory, Seen
from bidwright.bidders.auto.outlook import Outlook
from bidwright.bidders.auto.policy import decide
from bidwright.compiling import compiler
from bidwright.learning import mlp
from bidwright.learning.mlp import Network

register_jitable(mlp.forward)


@overload_method(types.Array, "__array_namespace__", strict=False)  # type: ignore[call-arg]
def _array_namespace(array: object) -> Callable[[object], ModuleType]:
    return lambda array: np


@compiler(Path(__file__).parent, Path(mlp.__file__))
def compiled_decide(
    network: Network, outlook: Outlook, memory: Memory, seen: Seen
) -> tuple[float, float, float, Memory]:
    return decide(np, network, outlook, memory, seen)
