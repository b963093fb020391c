"""R², and its split into correlation, bias and scale."""

import numpy as np

from pdprof._stats.arrays import Array, divide
from pdprof._stats.moments import Moments, Numbers


def fit_moments(observed: Numbers, predicted: Numbers, weights: Array) -> Moments:
    # The errors are summarised directly: deriving them from r would lose the digits of a close fit.
    errors = predicted.minus(observed)
    errors = np.where(np.isinf(observed.value) | np.isinf(predicted.value), np.inf, errors)
    return Moments.of([observed, predicted, Numbers(errors)], weights)


def fit_scores(moments: Moments) -> dict[str, Array]:
    sd_observed, sd_predicted, sd_error = (moments.sd[..., column, 0] for column in range(3))
    n, bias, r = moments.n[..., 0, 0], moments.mean[..., 2, 0], moments.correlation[..., 0, 1]
    rmse = np.where((n > 0) & np.isfinite(sd_error), np.hypot(bias, sd_error), np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        fvu = divide(rmse, sd_observed) ** 2
        return {
            "n": n.astype(np.int64),
            "r": r,
            "r2": 1 - fvu,
            "fvu": fvu,
            "rmse": rmse,
            "bias_loss": np.where(np.isnan(fvu), np.nan, divide(bias, sd_observed) ** 2),
            "scale_loss": (np.where(sd_predicted == 0, 0.0, r) - divide(sd_predicted, sd_observed)) ** 2,
        }
