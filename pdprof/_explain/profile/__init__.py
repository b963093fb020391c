"""`profile`: check the request, run it, label it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import xarray as xr

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import warning_once
from pdprof._explain.profile.request import ProfileRequest
from pdprof._explain.profile.run import run_profile
from pdprof._inputs.roles import Roles
from pdprof._result.reading import one_variable
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._types import Columns, Data, EngineName, GridChoice, Output, PerRow, RowChoice, Scale, Spacing


@warning_once
@with_shared_parameters
def profile(
    data: Data,
    model: object,
    var: Columns | None = None,
    kind: str | Iterable[str] = "partial",
    *,
    grid: GridChoice = None,
    spacing: Spacing = "quantile",
    bandwidth: object = None,
    span: float | None = None,
    by: PerRow | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    target: PerRow | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    output: Output = None,
    scale: Scale = "response",
    rows: RowChoice | None = None,
    ci: float | None = None,
    uncertainty: Literal["rows", "model"] | None = None,
    band: Literal["pointwise", "simultaneous"] = "pointwise",
    versus: Literal["group", "model"] | None = None,
    support: bool = False,
    tolerance: float | None = None,
    sample: int | None = None,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> xr.Dataset:
    """Show what a variable does to a model's predictions, as a curve.

    Each row is predicted with the variable set to each point of a grid. The kinds of profile differ in how they
    average those predictions. Draw the result with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {model}
    {var}
    kind : str or list of str, default "partial"
        Which curves to compute. "all" stands for the first three.

        - "partial" ("pd", "pdp"): partial dependence, the mean over all rows.
        - "local" ("ld", "conditional"): local dependence, the mean over the rows near each point.
        - "accumulated" ("al", "ale"): accumulated local effects, which suit correlated inputs. Their mean is 0.
        - "individual" ("cp", "ice"): a curve for each row.
    {grid}
    spacing : {"quantile", "uniform", "filled"}, default "quantile"
        Where the points go: at quantiles, or at even steps. "filled" adds real values to the quantiles wherever those
        lie far apart, as in a long tail.
    bandwidth : float or "auto", or a dict of those by variable, optional
        For local and accumulated profiles: the width of a Gaussian kernel, which for dates is a duration. 0 uses bins
        instead. By default local dependence is smooth, accumulated effects are binned, and a column whose values are
        all grid points is treated as ordered categories.
    span : float, optional
        The bandwidth as a share of the grid's range, in place of `bandwidth`.
    {by}
    {weights}
    {exposure}
    target : column label, array or Series, optional
        The observed values. Adds the mean observed response and the mean prediction of the rows near each point.
    {features}
    {categorical}
    {output}
    {scale}
    rows : list of index labels, int or table, optional
        Whose individual curves to give: these rows, a random sample of this many, or new cases in a pandas, polars or
        Arrow table. Default: all rows.
    ci : float, optional
        A confidence level, such as 0.95. Adds a band. That of partial or local dependence is formed on the logit scale
        for a probability, and on the log scale under a log link, so it stays in range.
    uncertainty : {"model", "rows"}, optional
        What the band shows. "model" is the sampling error of the fit, which needs `refit`, `folds` or a statsmodels
        result, and adds a test that the curve is flat. "rows" holds the model fixed: it is the error from averaging
        over these rows, and no test of an effect. Default: "model" for a fitted model, and "rows" for a function.
    band : {"pointwise", "simultaneous"}, default "pointwise"
        Whether the band holds each point with confidence `ci`, or the whole curve at once. "simultaneous" needs the
        model's uncertainty.
    versus : {"group", "model"}, optional
        Give each curve less that of the first group or model, with the band of the difference.
    support : bool, default False
        Add the share of the rows behind each point of partial dependence that lie near real data.
    {tolerance}
    {sample}
    {seed}
    {engine}
    {progress}

    Returns
    -------
    xarray.Dataset
        For one variable the dimensions are (variable, grid). For several they are (variable, point), and
        ``.explain[name]`` gives the first form. ``kind``, ``model``, ``group``, ``output`` and ``row`` come first,
        where the call has them.

        - ``yhat``: the curve, with the response's ``long_name`` and ``units``. ``baseline``: the mean prediction.
        - ``n``, ``weight``: the rows nearest to each point, and its weight. Along a number, a row's weight is shared
          between the two points around it. For the exposure in bins, see `calibration`.
        - ``ice``, ``row_value``, ``row_prediction``: individual curves, and each row's own value and prediction.
        - ``se``, ``lower``, ``upper``: the standard error and the band, with `ci`.
        - ``p_flat``, ``yhat_error``: with the model's uncertainty, the p-value of the test that the curve is flat, and
          draws of its error. With `versus`, ``p_zero`` tests that the difference is 0 at every point.
        - ``observed``, ``predicted``, ``observed_weight``: with `target`.
        - ``yhat_missing``, ``n_missing``: the profile, and the number of rows, where the variable is missing.
        - ``support``, with `support`, and ``rows_used``, with `tolerance`.

        ``attrs`` record the settings, the ``engine`` that ran, and as ``engine_reason`` why no faster one did.

    See Also
    --------
    pdprof.diagnose : Which kind of profile to trust for each variable.
    pdprof.effects : The effect of a change, as one number.
    pdprof.joint_profile : Two or more variables together.
    pdprof.refit : Confidence bands for any model.

    Notes
    -----
    Let F_i(z) be row i's prediction with the variable set to z. Individual curves are the F_i (Goldstein et al.,
    2015). Partial dependence is their mean over all rows (Friedman, 2001), and local dependence their mean over the
    rows near z. Accumulated local effects add up the mean steps F_i(z_k) − F_i(z_(k−1)) of the rows near each step
    (Apley and Zhu, 2020).

    References
    ----------
    {friedman}

    Goldstein, A., Kapelner, A., Bleich, J. and Pitkin, E. (2015). Peeking inside the black box: visualizing
    statistical learning with plots of individual conditional expectation. *Journal of Computational and Graphical
    Statistics* 24(1), 44-65.

    {apley_zhu}

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"area": [30, 50, 50, 90], "town": ["Lund", "Oslo", "Oslo", "Lund"]})
    >>> def rent(d):
    ...     return 10 * d.area + 200 * (d.town == "Oslo")
    >>> ds = df.explain.profile(rent, "area")
    >>> ds.explain.to_frame()[["grid", "yhat", "n"]]
       grid    yhat  n
    0    30   400.0  1
    1    50   600.0  2
    2    90  1000.0  1

    The flats of 50 m² are all in Oslo. Local dependence mixes that in, and the other two kinds do not:

    >>> df.explain.profile(rent, "area", kind="all").yhat.sel(variable="area").values
    array([[ 400.,  600., 1000.],
           [ 300.,  700.,  900.],
           [-250.,  -50.,  350.]])
    """
    request = ProfileRequest.of(
        kind,
        grid=grid,
        spacing=spacing,
        bandwidth=bandwidth,
        span=span,
        rows=rows,
        ci=ci,
        uncertainty=uncertainty,
        band=band,
        versus=versus,
        support=support,
        tolerance=tolerance,
    )
    if versus is not None and target is not None:
        raise ValueError("target adds observed means, which a difference of curves has none of. Leave out target.")
    options = CallOptions(features, categorical, output, scale, sample, seed, engine, progress)
    bound = BoundInputs.open(
        data, model, Roles.given(weights=weights, exposure=exposure, by=by, target=target), options
    ).with_variables(var)
    result = run_profile(bound, request).dataset
    return one_variable(result, bound.labels[0]) if bound.is_one_variable else result
