"""Rules for trading the best known action against trying others. They take NumPy or JAX arrays."""

from bidwright.learning.mlp import Array

FIRST_EPSILON, LAST_EPSILON = 0.95, 0.05
DOUBTFUL_EPSILON = 0.5


def annealed_epsilon(step: Array, decay: float) -> Array:
    return step.__array_namespace__().maximum(FIRST_EPSILON - decay * step, LAST_EPSILON)


def is_unimodal(q: Array) -> Array:
    """Whether the values along the last axis never rise again once they have fallen."""
    xp = q.__array_namespace__()
    slope = xp.diff(q, axis=-1)
    earlier = xp.triu(xp.ones((slope.shape[-1],) * 2, bool), k=1)
    return ~xp.any((slope < 0)[..., :, None] & (slope > 0)[..., None, :] & earlier, axis=(-2, -1))


def adaptive_epsilon(q: Array, epsilon: Array) -> Array:
    """Wu et al. (2018): over ordered actions, Q with several peaks is badly learned, so explore more there."""
    xp = q.__array_namespace__()
    return xp.where(is_unimodal(q), epsilon, xp.maximum(epsilon, DOUBTFUL_EPSILON))


def epsilon_greedy(q: Array, epsilon: Array, luck: Array) -> Array:
    """The best action, or with chance epsilon a uniform one. `luck` is a uniform draw from [0, 1) for each row."""
    xp = q.__array_namespace__()
    actions = q.shape[-1]
    # A draw that fell below epsilon is still uniform below it, so it can pick the action too.
    any_action = xp.minimum(luck / xp.maximum(epsilon, 1e-12) * actions, actions - 1).astype(xp.int32)
    return xp.where(luck < epsilon, any_action, xp.argmax(q, axis=-1))
