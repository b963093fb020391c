"""Which row gives its value to which, when a column is shuffled."""

import numpy as np

from pdprof._stats.arrays import Array


def donors(weights: Array, rng: np.random.Generator) -> Array:
    """A random permutation, if the weights are equal.

    Otherwise each row gives its value as often as its share of the weight calls for, to within one, so that the
    shuffled column keeps its weighted distribution and whole weights act as repeated rows.
    """
    count = len(weights)
    if weights.min() == weights.max():
        return rng.permutation(count)
    up_to = np.cumsum(weights)
    marks = (np.arange(count) + rng.random()) * (up_to[-1] / count)
    return rng.permutation(np.searchsorted(up_to[:-1], marks, side="right"))
