"""How each effect varies with the context's numbers: a Gaussian process on a bounded basis, so a step's cost is fixed.

The basis is the first contexts that were unlike those before them (Nyström features of an RBF kernel). Each column has
a Bayesian linear model on it, in Potter's square-root form, which stays sound in float32.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from bidwright.bandit.contexts import Numbers
from bidwright.bandit.policies.base import grown
from bidwright.compiling import helper

Floats32 = NDArray[np.float32]

NOVELTY = 0.01  # the share of a context's variance that the basis must miss for it to join
WIDTH = 0.45  # the kernel's squared length, as a share of the contexts' total variance
ROUGHNESS = 0.1  # the least noise, as a share of the prior variance, since no basis this small fits exactly
LANES = 32
SIZE, AMPLITUDE, WHOLE_SPREAD, IS_LOCATED, PROJECTED_COLUMN = range(5)
POINT, KERNEL, BASIS, PROJECTED = range(4)


vector_helper = register_jitable(fastmath=True, forceinline=True, _nrt=False)


class Surface(NamedTuple):
    centre: Numbers
    inverse_scale: Numbers
    settings: Numbers
    """The basis so far, the prior's deviation, the kernel's 2 x length squared, and what
    the scratch now holds."""
    points: Floats32
    """[number, basis]"""
    whitening: Floats32
    """[basis, basis]: the inverse of the kernel matrix's Cholesky factor, transposed."""
    means: Floats32
    """[column, basis]"""
    roots: Floats32
    """[column, basis, basis]: R, where the weights' covariance is R transposed times R."""
    scratch: Floats32


def basis_size(columns: int) -> int:
    """Smaller where there are many columns, each of which costs its square."""
    return 224 if columns <= 16 else 96 if columns <= 48 else 48 if columns <= 512 else 16


def is_outgrown(surface: Surface, contexts: Numbers) -> bool:
    """Whether most of what some number does now lies far outside its scale."""
    far = np.abs(contexts - surface.centre) * surface.inverse_scale > 10
    return bool((far.mean(axis=0) > 0.1).any())


def new_surface(contexts: Numbers, columns: int, amplitude: float, noise: float = 0.0) -> Surface:
    """An untrained surface, with scales that suit these contexts. The noisier the rewards, the smoother it is."""
    count = contexts.shape[1]
    size = basis_size(columns) if count else 0
    centre, scale, spread = np.zeros(count), np.ones(count), 1.0
    if contexts.size:
        centre = np.median(contexts, axis=0)
        most = np.ptp(np.quantile(contexts, [0.01, 0.99], axis=0, method="nearest"), axis=0)  # but for outliers
        scale = _scales(np.where(most > 0, most, np.ptp(contexts, axis=0)), np.abs(centre))
        spread = (
            2
            * WIDTH
            * (1 + 3 * min(noise / amplitude**2, 1))
            * max(float(((contexts - centre) / scale).clip(-10, 10).var(axis=0).sum()), 0.25)
        )
    shapes = _shapes(count, size, columns)
    settings = np.array([0, amplitude, spread, False, -1])
    return Surface(centre, 1 / scale, settings, *(np.zeros(shape, np.float32) for shape in shapes))


def _shapes(count: int, size: int, columns: int) -> list[tuple[int, ...]]:
    return [(count, size), (size, size), (columns, size), (columns, size, size), (4, max(count, size))]


def is_sound(surface: Surface, columns: int) -> bool:
    """Whether a saved surface's parts fit together."""
    count, size = len(surface.centre), len(surface.whitening)
    shapes = [(count,), (count,), (PROJECTED_COLUMN + 1,), *_shapes(count, size, columns)]
    types: list[object] = [np.float64] * 3 + [np.float32] * 5
    fits = [(part.shape, part.dtype) for part in surface] == list(zip(shapes, types, strict=True))
    return fits and 0 <= surface.settings[SIZE] <= size


def _scales(ranges: Numbers, sizes: Numbers) -> Numbers:
    """Numbers of like range, such as pixels, keep one scale. Else one that seldom moves would loom large."""
    varies = ranges > 1e-9 * sizes
    usual = float(np.median(ranges[varies])) if varies.any() else 1.0
    own = np.where(varies, ranges, np.maximum(sizes, usual))
    return np.where((own > usual / 20) & (own < usual * 1.5), usual, own) / 3


@helper
def locate(surface: Surface, numbers: Numbers) -> float:
    """Put a context's basis values in the scratch. Gives the share of its prior variance that they hold."""
    size, point, kernel, basis = (
        int(surface.settings[SIZE]),
        surface.scratch[POINT],
        surface.scratch[KERNEL],
        surface.scratch[BASIS],
    )
    moved = not surface.settings[IS_LOCATED]
    for i in range(len(surface.centre)):
        scaled = ((numbers[i] if i < len(numbers) else 0.0) - surface.centre[i]) * surface.inverse_scale[i]
        tamed = np.float32(scaled / math.sqrt(1 + scaled * scaled / 100))  # or one outlier would be far from everything
        moved |= tamed != point[i]
        point[i] = tamed
    if moved:  # else this is the reward for the choice just made
        for j in range(size):
            kernel[j] = basis[j] = 0
        for i in range(len(surface.centre)):
            here, others = point[i], surface.points[i]
            for j in range(size):
                kernel[j] += (here - others[j]) * (here - others[j])
        for i in range(size):
            similarity = math.exp(-kernel[i] / np.float32(surface.settings[WHOLE_SPREAD]))
            first = i // LANES * LANES  # the matrix is triangular
            _add_scaled(basis[first:], surface.whitening[i, first:], similarity, size - first)
        surface.settings[IS_LOCATED], surface.settings[PROJECTED_COLUMN] = True, -1
    return _dot(basis, basis, size)


@helper
def extend(surface: Surface, held: float) -> None:
    """Add the located context to the basis, if it is novel and there is room."""
    size, scratch = int(surface.settings[SIZE]), surface.scratch
    if size == len(surface.whitening) or held > 1 - NOVELTY:
        return
    rest = math.sqrt(1 - held)
    for i in range(len(surface.centre)):
        surface.points[i, size] = scratch[POINT, i]
    for i in range(size):
        surface.whitening[i, size] = -_dot(surface.whitening[i], scratch[BASIS], size) / rest
    surface.whitening[size, size], scratch[BASIS, size] = 1 / rest, rest
    for column in range(len(surface.roots)):
        surface.roots[column, size, size] = surface.settings[AMPLITUDE]
    surface.settings[SIZE], surface.settings[IS_LOCATED], surface.settings[PROJECTED_COLUMN] = size + 1, False, -1


@helper
def mean_at(surface: Surface, column: int) -> float:
    return _dot(surface.means[column], surface.scratch[BASIS], int(surface.settings[SIZE]))


@helper
def variance_at(surface: Surface, column: int) -> float:
    size, basis, projected = int(surface.settings[SIZE]), surface.scratch[BASIS], surface.scratch[PROJECTED]
    if surface.settings[PROJECTED_COLUMN] != column:
        surface.settings[PROJECTED_COLUMN] = column
        for i in range(size):
            projected[i] = _dot(surface.roots[column, i], basis, size)
    return _dot(projected, projected, size)


@helper
def observe(surface: Surface, column: int, target: float, noise: float) -> None:
    """A Kalman update of one column at the located context."""
    noise = max(noise, ROUGHNESS * surface.settings[AMPLITUDE] ** 2)
    error, total = target - mean_at(surface, column), variance_at(surface, column) + noise
    size, projected = int(surface.settings[SIZE]), surface.scratch[PROJECTED]
    roots, covariance = surface.roots[column], surface.scratch[KERNEL]
    for j in range(size):
        covariance[j] = 0
    for i in range(size):
        _add_scaled(covariance, roots[i], projected[i], size)
    _add_scaled(surface.means[column], covariance, error / total, size)
    shrink = 1 / (total * (1 + math.sqrt(noise / total)))
    for i in range(size):
        _add_scaled(roots[i], covariance, -shrink * projected[i], size)
    surface.settings[PROJECTED_COLUMN] = -1


@vector_helper
def _dot(left: Floats32, right: Floats32, size: int) -> float:
    total = np.float32(0)
    for i in range(size):
        total += left[i] * right[i]
    return float(total)


@vector_helper
def _add_scaled(total: Floats32, addend: Floats32, scale: float, size: int) -> None:
    factor = np.float32(scale)
    for i in range(size):
        total[i] += factor * addend[i]


def fade(surface: Surface, kept: float) -> None:
    """Keep only a share of the information that the data gave."""
    if not (size := int(surface.settings[SIZE])):
        return
    turn, deviations, _ = np.linalg.svd(surface.roots[:, :size, :size].mT.astype(np.float64))
    kept_share = 1 / (kept + (1 - kept) * (deviations / surface.settings[AMPLITUDE]) ** 2)
    along = np.einsum("cij,ci->cj", turn, surface.means[:, :size]) * kept * kept_share
    surface.means[:, :size] = np.einsum("cij,cj->ci", turn, along)
    surface.roots[:, :size, :size] = (turn * (deviations * np.sqrt(kept_share))[:, None]).mT
    surface.settings[PROJECTED_COLUMN] = -1


def reset(surface: Surface, column: int | slice) -> None:
    size = int(surface.settings[SIZE])
    surface.means[column], surface.roots[column, :size, :size] = 0, surface.settings[AMPLITUDE] * np.eye(size)
    surface.settings[PROJECTED_COLUMN] = -1


def widened(surface: Surface, columns: int) -> Surface:
    means, roots = (grown(array, (columns, *array.shape[1:])) for array in (surface.means, surface.roots))
    wider = surface._replace(means=means, roots=roots)
    reset(wider, slice(len(surface.means), None))
    return wider
