"""Learners refitted on simulated rows. The suite runs them briefly, and `tests.benchmarks.refits` at length."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
import xarray as xr
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import pdprof

NOISE = ["n1", "n2", "n3"]
INPUTS = ["x", "z", *NOISE]
KINDS = ["partial", "local", "accumulated"]
BANDS = ["simultaneous", "pointwise"]
#: By name: the learner, and its target.
LEARNERS = {
    "least squares": (LinearRegression(), "y"),
    "logistic, rare events": (LogisticRegression(), "event"),
    "ridge, heavy penalty": (Ridge(300), "y"),
    "forest": (RandomForestRegressor(20, min_samples_leaf=5, random_state=0), "y"),
    "boosted": (LGBMRegressor(verbose=-1, n_jobs=1), "y"),
    "tuned neighbours": (GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [4, 12]}, cv=2), "y"),
    "tuned tree": (GridSearchCV(DecisionTreeRegressor(random_state=0), {"min_samples_leaf": [2, 6, 18]}, cv=3), "y"),
}


def draw(rng, is_clustered):
    """300 independent rows; or 40 clusters of 5, each with its own level and its own values of the noise."""
    site = np.arange(200) // 5 if is_clustered else np.arange(300)
    x, other, error = rng.normal(size=(3, len(site)))
    by_site = rng.normal(size=(site.max() + 1, 4))[site]
    rows = pd.DataFrame({"x": x, "z": 0.5 * x + other, "site": site, **dict(zip(NOISE, by_site.T, strict=False))})
    chance = scipy.special.expit(-3.5 + 0.6 * x + 0.5 * rows.z + 0.5 * by_site[:, 3])  # 5% on average
    y = np.sin(x) + x / 2 + rows.z + 0.7 * error + 0.7 * by_site[:, 3]
    return rows.assign(y=y, event=(rng.random(len(site)) < chance).astype(int))


class Run(NamedTuple):
    effects: pd.DataFrame
    curves: xr.Dataset  # of x, centred, with a simultaneous band
    points: xr.Dataset  # the same, with a pointwise band
    p_flat: np.ndarray  # of the columns of noise


def one_run(learner, is_clustered, seed, refits):
    """Effects and curves are averaged over the same 100 rows in every run, so that only the model varies."""
    fixed, rows = draw(np.random.default_rng(0), False)[:100], draw(np.random.default_rng(seed + 1), is_clustered)
    estimator, target = LEARNERS[learner]
    model = estimator.fit(rows[INPUTS], rows[target])
    fits = pdprof.refit(rows, model, target, refits, cluster="site", seed=seed, progress=False)
    effects = pdprof.effects(fixed, fits, INPUTS, (-0.7, 0.7), ci=0.95, progress=False).droplevel("contrast")
    grid = np.linspace(-1.5, 1.5, 7)
    ds = pdprof.profile(fixed, fits, ["x", *NOISE], "all", grid=grid, ci=0.95, band="simultaneous", progress=False)
    curves, points = (ds.explain["x"].assign_attrs(band_kind=band).explain.center() for band in BANDS)
    return Run(effects, curves, points, ds.p_flat.sel(kind="partial", variable=NOISE).values)


def coverage(learner, is_clustered, repeats, refits=20):
    """How often 95% intervals hold the learner's average value, and noise has p < 0.05; and the errors' size."""
    runs = [one_run(learner, is_clustered, seed, refits) for seed in range(repeats)]
    effects = xr.concat([run.effects.to_xarray() for run in runs], "run")
    curves = xr.concat([run.curves[["yhat", "se", "lower", "upper"]] for run in runs], "run")
    points = xr.concat([run.points[["yhat", "lower", "upper"]] for run in runs], "run")

    def holds(values, lower, upper):
        return (lower <= values.mean("run")) & (values.mean("run") <= upper)

    def relative_error(values, se):
        return float(np.sqrt((se**2).mean("run") / values.var("run", ddof=1)).max())

    at_points = holds(points.yhat, points.lower, points.upper)
    return {
        "effects": float(holds(effects.estimate, effects.lower, effects.upper).sel(variable=["x", "z"]).mean()),
        **{kind: float(at_points.sel(kind=kind).mean()) for kind in KINDS},
        "whole curve": float(holds(curves.yhat, curves.lower, curves.upper).all("grid").mean()),
        "noise by p": float((effects.p.sel(variable=NOISE) < 0.05).mean()),
        "noise by p_flat": float(np.mean([run.p_flat < 0.05 for run in runs])),
        "largest error": max(relative_error(effects.estimate, effects.se), relative_error(curves.yhat, curves.se)),
    }
