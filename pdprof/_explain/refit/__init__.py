"""`refit`: a model with its own uncertainty."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import check_count, is_whole, warning_once
from pdprof._explain.refit.run import run_refit
from pdprof._inputs.roles import Roles
from pdprof._limits import MOST_FITTED_ROWS
from pdprof._models.quiet import filters_restored
from pdprof._partitions import Table, lists_targets, narrowed
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._types import Columns, Data, Output, PerRow
from pdprof._uncertainty.fits import Fits
from pdprof._uncertainty.refits import Refits

_MOST_REFITS = 100_000


@warning_once
@with_shared_parameters
def refit(
    data: Data,
    model: object,
    target: PerRow | None = None,
    n: int = 100,
    *,
    cluster: PerRow | None = None,
    fit: Callable[[Any], object] | None = None,
    n_jobs: int | None = None,
    keep_incomplete: bool = False,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    output: Output = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Refits:
    """Fit the model again on random halves of the rows, so that curves and effects get confidence intervals.

    Pass the result wherever a model goes. Estimates stay those of the given model, which is never changed. Use the
    rows, target, weights and exposure of the original fit: the call raises if a fit to all rows does not give your
    model.

    Parameters
    ----------
    data : DataFrame or other table
        The rows that the model was fitted on: a pandas, polars or Dask frame, an Arrow table, a 2-D NumPy array or an
        xarray Dataset. A Dask frame is gathered in memory, up to a million rows.
    model : fitted model
        One model. An estimator of scikit-learn's interface is cloned, a booster keeps its categories and its length,
        and a statsmodels result is refitted on its own design. Any other needs `fit`.
    {target}
    n : int, default 100
        The number of refits: at least 2, and better 20 or more.
    cluster : column label, array or Series, optional
        The subject, site or block of time of each row, where rows are not independent. Whole clusters are then drawn.
        Default: the clusters of a statsmodels fit that has them.
    fit : function, optional
        From a frame of some of the rows, numbered from 0, to a fitted model. Use it for any other kind of model or way
        of fitting.
    n_jobs : int, optional
        The number of processes, or -1 for one on each core, as in joblib. The result does not depend on it.
    keep_incomplete : bool, default False
        By default, a half that lacks a level or a class gets one of its rows or clusters added. True adds none, and
        keeps the refits that can still predict. Use it for a column with a level for nearly every row or cluster.
    weights : column label, array or Series, optional
        The row weights that the model was fitted with.
    exposure : column label, array or Series, optional
        The time or size behind the target, if that is a count or an amount and the model was fitted with an exposure.
    {features}
    output : label or list of labels, optional
        The classes or outputs on which refits are checked against the given model. Refits keep all of them.
    seed : int, default 0
        Seeds the halves. Refits of the same rows with the same `n`, `seed` and `cluster` are paired, as
        ``versus="model"`` needs.
    {progress}

    Returns
    -------
    Refits
        The given model as ``.model``, the refitted ones as ``.draws``, the reason for each that was left out as
        ``.failures``, and the number of rows or clusters drawn from as ``.clusters``.

    See Also
    --------
    pdprof.folds : Intervals from a cross-validation that you already have.
    pdprof.effects : Effects with intervals, given ``ci``.
    pdprof.profile : Curves with bands, given ``ci``.

    Notes
    -----
    A fit to half of the rows, drawn without replacement, differs from the fit to all by about the sampling error of
    that fit. This is the delete-d jackknife (Shao and Wu, 1989), with adjustments for learners that behave differently
    on half of the rows. The intervals cover sampling error, and neither the learner's bias nor confounding. With fewer
    than about 20 clusters, expect them to be too narrow.

    References
    ----------
    {shao_wu}

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pdprof
    >>> from sklearn.linear_model import LinearRegression
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 400))
    >>> df = pd.DataFrame({"x": x, "y": 3 * x + noise})
    >>> fits = df.explain.refit(LinearRegression().fit(df[["x"]], df.y), "y", n=30)
    >>> df.explain.effects(fits, "x", 1, ci=0.95)[["estimate", "lower", "upper"]].round(1).values
    array([[3.1, 3. , 3.1]])
    """
    _check_arguments(model, n, fit, n_jobs)
    if lists_targets(data, target):
        raise TypeError(
            "refit takes one target. For several, leave it out and pass fit=lambda d: clone(model).fit(...)."
        )
    options = CallOptions(features, output=output, scale=None, seed=seed, progress=progress)
    roles = Roles.given(weights=weights, exposure=exposure, target=target, cluster=cluster)
    with filters_restored():
        bound = BoundInputs.open(data, model, roles, options)
        bound = replace(bound, table=_in_memory(bound.table))
        return run_refit(bound, n, fit=fit, n_jobs=n_jobs, keep_incomplete=keep_incomplete)


def _check_arguments(model: object, n: int, fit: object, n_jobs: int | None) -> None:
    if isinstance(model, Mapping):
        raise TypeError("refit takes one model, not a dict. Refit each with the same seed, and they will be paired.")
    if isinstance(model, Fits):
        raise TypeError(f"These {type(model).__name__} have their uncertainty already. Pass a fitted model.")
    if is_whole(n) and not 2 <= n <= _MOST_REFITS:
        raise ValueError(f"n={n} refits give no interval. Ask for at least 2, and better 20 to {_MOST_REFITS:,}.")
    check_count("n", n)
    if fit is not None and not callable(fit):
        raise TypeError(f"fit must be a function from a frame to a fitted model, not {type(fit).__name__}.")
    if n_jobs is not None and (not is_whole(n_jobs) or not n_jobs):
        raise ValueError(f"n_jobs={n_jobs!r} must be a number of processes, or -1 for one on each core.")


def _in_memory(table: Table) -> Table:
    if table.has_rows:
        return table
    gathered = narrowed(table, table.frame.columns).at_most(MOST_FITTED_ROWS, seed=0)
    if gathered.sampled_from is not None:
        raise ValueError(
            f"refit gathers the rows in memory, and the limit for a Dask frame is {MOST_FITTED_ROWS:,}. Pass the "
            "rows that the model was fitted on, as a pandas frame."
        )
    return gathered
