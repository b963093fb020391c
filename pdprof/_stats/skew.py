"""The skew of a centred curve of probabilities or rates, from the second-order term of the delta method.

A band of c standard errors to each side on the link scale has, on the response's, both ends moved by about c² times the
skew. A centred curve has no link of its own, but it is linear in the curve, and so its skew is the centred skew. Only
the end where that widens its band is moved, so that a rough skew can never make noise significant.
"""

import numpy as np

from pdprof._stats.arrays import Array, divide

_LARGEST_BEND = 1.0  # about the relative error of a small value, past which two terms no longer describe the link
_EDGE = 1e-100


def link_skew(value: Array, se: Array, scale: str) -> Array:
    """se² g'' / (2 g'²), where g is the inverse of the "logit" or "log" link."""
    above_zero, below_one = np.maximum(value, _EDGE), np.maximum(1 - value, _EDGE)
    curvature = 1 / above_zero - 1 / below_one if scale == "logit" else 1 / above_zero
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(se * np.clip(se * curvature, -_LARGEST_BEND, _LARGEST_BEND) / 2)


def without_skew(curve: Array, se: Array, skew: Array) -> Array:
    """The curve whose symmetric band reaches 0 at the same multiplier as this curve's skewed band."""
    with np.errstate(invalid="ignore", over="ignore"):
        # The root of |curve| = c se + c² |skew|, where the skew points towards 0.
        widened_se = (se + np.sqrt(se**2 + 4 * np.maximum(-skew * curve, 0))) / 2
        return np.asarray(curve * np.where(se > 0, divide(se, widened_se), 1))
