"""The policy as machine code. A decision takes microseconds, where NumPy's many small calls would take hundreds."""

from pathlib import Path

import numpy as np
from numba.extending import register_jitable

from bidwright.bidders.auto.evidence import Memory, Seen
from bidwright.bidders.auto.outlook import Outlook
from bidwright.bidders.auto.policy import decide
from bidwright.compiling import compiler
from bidwright.learning import mlp
from bidwright.learning.mlp import Network

register_jitable(mlp.forward)


@compiler(Path(__file__).parent, Path(mlp.__file__))
def compiled_decide(
    network: Network, outlook: Outlook, memory: Memory, seen: Seen
) -> tuple[float, float, float, Memory]:
    return decide(np, network, outlook, memory, seen)
