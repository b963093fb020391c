"""Default grid points and bandwidth, from a column's distribution."""

import math
from itertools import pairwise

import numpy as np

from pdprof._stats.arrays import Array, difference
from pdprof._stats.sketch import Sketch

_FILLED_INTERVALS = 20


def default_intervals(n: int, most: int = 50) -> int:
    return min(max(math.isqrt(n), 10), most)


def quantile_points(column: Sketch, intervals: int) -> Array:
    if len(column.values) <= intervals + 1:
        return column.values
    points = _order_statistics(column, intervals)
    if 2 * len(points) < intervals + 1:
        # Heavy ties, as in a zero-inflated column, would otherwise leave the tail without points.
        return _order_statistics(Sketch(column.values, np.ones_like(column.counts)), intervals)
    return points


def _order_statistics(column: Sketch, intervals: int) -> Array:
    # Integer arithmetic: floating-point probabilities move some ranks by one.
    ranks = -(-column.n * np.arange(intervals + 1, dtype=np.int64) // intervals)
    return np.unique(column.at_ranks(ranks))


def filled_points(column: Sketch, points: Array) -> Array:
    """`points`, and real values that divide each interval wider than a twentieth of the range."""
    places = difference(column.values, column.values[0])
    widest, kept = places[-1] / _FILLED_INTERVALS * (1 + 1e-9), list(np.searchsorted(column.values, points))
    for at, end in pairwise(kept.copy()):
        while places[end] - places[at] > widest and at + 1 < end:
            # As evenly as the values allow, and never in a longer stride than they force.
            remaining = places[end] - places[at]
            even = places[at] + remaining / math.ceil(remaining / widest)
            farthest = np.searchsorted(places, places[at] + widest, side="right") - 1
            at = max(min(int(np.searchsorted(places, even)), farthest, end - 1), at + 1)
            kept.append(at)
    return np.asarray(column.values[np.unique(kept)])


def uniform_points(column: Sketch, intervals: int) -> Array:
    low, high = column.values[0].item(), column.values[-1].item()
    if column.values.dtype.kind == "f":
        return np.linspace(low, high, intervals + 1)
    rounded = [low + (2 * (high - low) * k + intervals) // (2 * intervals) for k in range(intervals + 1)]
    return np.array(rounded, dtype=column.values.dtype)


def quartile_ranks(n: int) -> Array:
    """The ranks on either side of the lower quartile, then of the upper one."""
    lower, upper = (n - 1) // 4, 3 * (n - 1) // 4
    return np.minimum([lower + 1, lower + 2, upper + 1, upper + 2], n)


def auto_bandwidth(n: int, sd: float, around_quartiles: Array) -> float:
    """Silverman's rule, given the values at `quartile_ranks` and the sd without the n - 1 correction."""
    if n < 2:
        return 0.0
    a, b, c, d = difference(around_quartiles, around_quartiles[0])
    iqr = c + (d - c) * (3 * (n - 1) % 4) / 4 - (a + (b - a) * ((n - 1) % 4) / 4)
    sd *= math.sqrt(n / (n - 1))
    return float(0.9 * (min(sd, iqr / 1.34) if iqr > 0 else sd) * n**-0.2)
