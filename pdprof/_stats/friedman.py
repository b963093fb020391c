"""The H statistics of Friedman and Popescu (2008). Arrays are by (row, output)."""

import numpy as np

from pdprof._stats.arrays import Array, divide, weighted_centre

_ROUNDING = 1e-10  # of the predictions' variance; so small a remainder is arithmetic, not interaction


def mean_square(values: Array, weights: Array) -> Array:
    return np.asarray(np.average(weighted_centre(values, weights) ** 2, axis=0, weights=weights))


def non_additive(whole: Array, first: Array, second: Array, weights: Array, variance: Array) -> tuple[Array, Array]:
    """The mean square of `whole` that its two parts leave unexplained: as a share of it, and as it is."""
    rest = mean_square(whole - first - second, weights)
    rest = np.where((rest <= _ROUNDING * variance) | (variance == 0), 0.0, rest)
    return np.where(rest == 0, 0.0, divide(rest, mean_square(whole, weights))), rest
