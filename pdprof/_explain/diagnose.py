"""`diagnose`: which profile to trust for each variable."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pdprof._explain.advice import advise
from pdprof._explain.profile.neighbours import Partner
from pdprof._explain.profile.request import Request
from pdprof._explain.profile.run import Profiles, run_profile
from pdprof._inputs.roles import Roles
from pdprof._run.drawing import in_memory
from pdprof._run.setup import Options, Setup
from pdprof._stats.arrays import Array, divide
from pdprof._stats.placement import curve_mean, interpolated_sd
from pdprof._types import Columns, Data, EngineName, Output, PerRow, Scale

EVIDENCE = Request(("partial", "local", "accumulated"), support=True, heterogeneity=True)
MOST_LAZY_ROWS = 50_000
_LEAST_ASSOCIATION = 0.3
_LEAST_HETEROGENEITY = 0.1


def diagnose(
    data: Data,
    model: object,
    var: Columns | None = None,
    *,
    features: Columns | None = None,
    categorical: Columns | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    output: Output = None,
    scale: Scale | None = None,
    sample: int | None = None,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> pd.DataFrame:
    """Say for each variable whether it is correlated or interacting, and so which profile to trust.

    The arguments are those of `profile`, for one model. `scale` defaults to the link where the model has
    one, and is recorded in ``attrs``. Several outputs are pooled. A Dask frame is sampled, by default to
    50,000 rows.

    Returns
    -------
    DataFrame
        A row for each variable, most important first:

        - ``importance``: the standard deviation of its accumulated profile.
        - ``ld_gap``, ``al_gap``, ``heterogeneity``: how far local dependence, accumulated effects and the
          individual curves stray from partial dependence in shape, over the predictions' standard deviation.
        - ``extrapolation``: the share of the rows behind partial dependence that lie far from real data.
        - ``partner``: the other input most associated with it.
        - ``correlated``, ``interacting``, and one sentence of ``advice``.

    Examples
    --------
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    >>> df = pd.DataFrame({"a": a, "near_a": a + noise / 2, "b": b})
    >>> df.explain.diagnose(lambda d: 2 * d.a + d.near_a + d.b * d.a)[["correlated", "interacting"]]
    ... # doctest: +NORMALIZE_WHITESPACE
              correlated  interacting
    variable
    a               True         True
    near_a          True        False
    b              False         True
    """
    if isinstance(model, Mapping):
        raise TypeError("diagnose takes one model, not a dict. Call it once for each.")
    options = Options(features, categorical, output, scale, sample, seed, engine, progress)
    setup = Setup.of(data, model, var, Roles.given(weights=weights, exposure=exposure), options)
    if setup.table.lazy:
        setup, _ = in_memory(setup, MOST_LAZY_ROWS)
    return diagnose_profiles(run_profile(setup, EVIDENCE))


def diagnose_profiles(profiles: Profiles) -> pd.DataFrame:
    """For the result of `EVIDENCE`."""
    labels = pd.Index([grid.label for grid in profiles.grids], name="variable", tupleize_cols=False)
    rows = [_row(profiles, index) for index in range(len(labels))]
    table = pd.DataFrame(rows, labels)
    table["partner"] = pd.Series([row["partner"] for row in rows], labels, object)  # integer labels stay integers
    table = table.sort_values("importance", ascending=False, kind="stable")
    settings = profiles.dataset.attrs
    table.attrs = {key: settings[key] for key in ("scale", "engine", "sample", "seed") if key in settings}
    return table


def _row(profiles: Profiles, index: int) -> dict[str, Any]:
    grid = profiles.grids[index]
    one = profiles.dataset.isel(variable=index, point=slice(len(grid)))
    partial, local, accumulated = (one["yhat"].sel(kind=kind).values for kind in ("partial", "local", "accumulated"))
    weight, overlap = one["weight"].values, one["weight_overlap"].values

    def pooled(variances: Array | None) -> float:
        return float(np.sqrt(np.mean(np.asarray(variances))))

    with np.errstate(invalid="ignore"):
        importance, ld_gap, al_gap = (
            pooled(interpolated_sd(curve, weight, overlap) ** 2)
            for curve in (accumulated, local - partial, accumulated - partial)
        )
    scatter, sd = pooled(curve_mean(profiles.heterogeneity[index][0].T, weight)), pooled(profiles.prediction_variance)
    # A constant prediction has a standard deviation made of rounding errors, and nothing to scale.
    sd = 0.0 if sd <= 1e-13 * np.abs(one["baseline"].values).max() else sd
    share, ld_gap, al_gap, heterogeneity = divide(np.array([importance, ld_gap, al_gap, scatter]), sd, 0.0).tolist()
    partners: list[Partner] = profiles.neighbours.partners(grid.label) if profiles.neighbours else []
    tied = [one for one in partners if one.is_real and one.association.strength >= _LEAST_ASSOCIATION]
    # Mutual information would favour an input that matches exactly in some rows over one that follows in all.
    best = max(tied, key=lambda one: round(one.association.correlation, 9), default=next(iter(partners), None))
    row = {
        "importance": importance,
        "ld_gap": ld_gap,
        "al_gap": al_gap,
        "heterogeneity": heterogeneity,
        "extrapolation": float(1 - one["support"].values.mean()),
        "partner": best and best.label,
        "correlated": bool(tied),
        "interacting": heterogeneity >= _LEAST_HETEROGENEITY,
    }
    return row | {"advice": advise(row, share, is_constant=len(grid) == 1)}
