"""Array types, and arithmetic that stays exact or quiet where NumPy's does not."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def divide(top: Any, bottom: Any, empty: float = np.nan) -> Array:
    """top / bottom, and `empty` where bottom is zero."""
    with np.errstate(all="ignore"):
        return np.where(bottom == 0, empty, np.divide(top, bottom))


def difference(a: Any, b: Any) -> Array:
    """a - b as floats. Integers are subtracted first, so that 2**60 + 1 and 2**60 stay apart."""
    a, b = np.asarray(a), np.asarray(b)
    if a.dtype.kind == "f" or b.dtype.kind == "f":
        return np.asarray(a - b, dtype=float)
    size: Array = (np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)).astype(float)
    return np.where(a >= b, size, -size)


def nearest_index(sorted_values: Array, wanted: Array) -> Array:
    """The index of the sorted value nearest to each wanted one; a tie goes to the lower."""
    above = np.minimum(np.searchsorted(sorted_values, wanted), len(sorted_values) - 1)
    below = np.maximum(above - 1, 0)
    lower_wins = difference(wanted, sorted_values[below]) <= difference(sorted_values[above], wanted)
    return np.where(lower_wins, below, above)


def first_to_last(flags: Array) -> Array:
    """True from the first true entry of the last axis to its last one."""
    from_first = np.logical_or.accumulate(flags, axis=-1)
    return np.asarray(from_first & np.logical_or.accumulate(flags[..., ::-1], axis=-1)[..., ::-1])


def tied_ranks(values: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The distinct values, the weight below each plus half its own, and each row's distinct value."""
    distinct, inverse = np.unique(values, return_inverse=True)
    tied = np.bincount(inverse, weights, len(distinct))
    return distinct, np.cumsum(tied) - tied / 2, inverse


def frequency_ranks(counts: Array) -> Array:
    """0 for the most frequent level, 1 for the next, and so on."""
    return np.argsort(np.argsort(-counts, kind="stable"))


def cross_table(first: Array, second: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """Total weight for each pair of codes."""
    return np.bincount(first * shape[1] + second, weights, shape[0] * shape[1]).reshape(shape)


def weighted_centre(values: Array, weights: Array) -> Array:
    """`values` less their weighted mean along the first axis."""
    return np.asarray(values - np.tensordot(weights / weights.sum(), values, axes=1))


def pooled_sd(values: Array, weights: Array) -> float:
    """Of (row, output): the root of the outputs' mean variance."""
    with np.errstate(invalid="ignore"):
        return float(np.sqrt(np.average(np.mean(weighted_centre(values, weights) ** 2, axis=1), weights=weights)))
