"""Reading an outlook's curves between their grid points. `xp` is NumPy or JAX's NumPy."""

from types import ModuleType

from numba.extending import register_jitable

from bidwright.bidders.auto.digest import BIN_CENTRES, BIN_WIDTH
from bidwright.bidders.auto.outlook import LOG_SHARE_STEP, LOWEST_LOG_SHARE
from bidwright.learning.mlp import Array

LOWEST_BIN = float(BIN_CENTRES[0])


@register_jitable
def cutoff_for(xp: ModuleType, cutoffs: Array, log_share: Array) -> Array:
    """The log lambda, about a level, that buys a share of all cost. With money for more, it goes on falling."""
    return _look_up(xp, cutoffs, (log_share - LOWEST_LOG_SHARE) / LOG_SHARE_STEP) - xp.maximum(log_share, 0.0)


@register_jitable
def share_bought(xp: ModuleType, log_shares: Array, cutoff: Array) -> Array:
    return xp.exp(_look_up(xp, log_shares, (cutoff - LOWEST_BIN) / BIN_WIDTH))


@register_jitable
def _look_up(xp: ModuleType, table: Array, place: Array) -> Array:
    place = xp.minimum(xp.fmax(place, 0.0), len(table) - 1.001)  # NaN must not become an index
    below = xp.int32(place)
    return table[below] + (table[below + 1] - table[below]) * (place - below)
