"""The skew of a centred curve of probabilities or rates.

A band of c standard errors to each side on the link scale has, on the response's, both ends moved by about c² times the
skew. A centred curve has no link of its own, but it is linear in the curve, and so its skew is the centred skew. Only
the end where that widens its band is moved, so that a rough skew can never make noise significant.
"""

import numpy as np

from pdprof._stats.arrays import Array, divide

MATCHED_ERRORS = 3  # the c at which the skewed end is exact; about that of a simultaneous band
_MOST_DISTANCES = 4  # from the curve's mean; a band that reaches so far says already that the point is unknown
_LEAST_VALUE, _LEAST_BELOW_ONE = 1e-150, 1e-12  # past which a value's error is lost in rounding


def link_skew(value: Array, se: Array, mean: Array, scale: str, *, saturates: bool) -> Array:
    """How much further than c·se the long end of a band on the "logit" or "log" scale lies, over c².

    Where a fit runs wild, as a spline can at its ends, the value and its error both vanish, but this does not.
    `saturates` says that a value of exactly 0 or 1 stands for an extreme margin, and is no share of a tree's votes.
    """
    above_zero, below_one = np.maximum(value, _LEAST_VALUE), np.maximum(1 - value, _LEAST_BELOW_ONE)
    curvature = 1 / above_zero - 1 / below_one if scale == "logit" else 1 / above_zero
    is_lost = (value <= _LEAST_VALUE) | ((scale == "logit") & (1 - value <= _LEAST_BELOW_ONE))
    with np.errstate(invalid="ignore", over="ignore"):
        reach = MATCHED_ERRORS * se * np.abs(curvature)
        excess = np.where(is_lost & saturates, np.inf, divide(np.expm1(reach) - reach, np.abs(curvature), 0.0))
        most = MATCHED_ERRORS**2 * se / 2 + _MOST_DISTANCES * np.abs(value - mean)
        return np.asarray(np.nan_to_num(np.sign(curvature) * np.fmin(excess, most) / MATCHED_ERRORS**2))


def without_skew(curve: Array, se: Array, skew: Array) -> Array:
    """The curve whose symmetric band reaches 0 at the same multiplier as this curve's skewed band."""
    with np.errstate(invalid="ignore", over="ignore"):
        # The root of |curve| = c se + c² |skew|, where the skew points towards 0.
        widened_se = (se + np.sqrt(se**2 + 4 * np.maximum(-skew * curve, 0))) / 2
        return np.asarray(curve * np.where(se > 0, divide(se, widened_se), 1))
