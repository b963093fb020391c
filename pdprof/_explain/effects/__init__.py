"""`effects`: what a change in a variable does to the predictions, as a number."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import warning_once
from pdprof._explain.effects.request import Request
from pdprof._explain.effects.run import run_effects
from pdprof._inputs.roles import Roles
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._types import Columns, Data, EngineName, Output, PerRow, Scale

Change = float | timedelta | np.timedelta64 | tuple[object, object] | Callable[[pd.Series], object] | str


@warning_once
@with_shared_parameters
def effects(
    data: Data,
    model: object,
    var: Columns | None = None,
    change: Change | Mapping[Any, object] | None = None,
    *,
    compare: Literal["difference", "ratio"] = "difference",
    reference: object = None,
    by: PerRow | None = None,
    versus: Literal["group", "model"] | None = None,
    ci: float | None = None,
    uncertainty: Literal["model", "rows"] | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    output: Output = None,
    scale: Scale = "response",
    sample: int | None = None,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> pd.DataFrame:
    """Say how much the mean prediction moves when one variable changes.

    The same rows are predicted before and after the change. That describes the model: it is the effect of a cause only
    if the model is right and nothing is confounded. Draw the table with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {model}
    {var}
    change : tuple, number, function or str, or a dict of those by variable, optional
        What to compare. Default: for a number, all rows at its first quartile against all at its third; for a
        category, each level against `reference`. A category that `var` does not name gets its 50 commonest levels.

        - ``(a, b)``: all rows at a against all at b.
        - A number, or a duration for dates: each row as it is against that much more.
        - A function of the column, such as ``lambda x: 1.1 * x``: each row as it is against that.
        - "slope": the mean derivative. "elasticity": the mean percent change for a change of one percent. A model that
          moves in steps, as trees do, has neither, and the call raises.
    compare : {"difference", "ratio"}, default "difference"
        Whether the estimate is after − before, or after / before. A ratio of means gives relativities.
    reference : level, or dict of levels by variable, optional
        The level that a category's other levels are compared with. Default: the one with most weight.
    {by}
    versus : {"group", "model"}, optional
        Give each estimate less that of the first group or model, or over it for ratios, with the paired interval.
    ci : float, optional
        A confidence level, such as 0.95. Adds an interval and a p-value.
    uncertainty : {"model", "rows"}, optional
        What the interval shows. "model", the default, is the sampling error of the fit, which needs `refit`, `folds`
        or a statsmodels result. "rows" holds the model fixed: it is the error from averaging over these rows, and
        has no p-value.
    {weights}
    {exposure}
    {features}
    {categorical}
    {output}
    {scale}
    {sample}
    {seed}
    {engine}
    {progress}

    Returns
    -------
    DataFrame
        Indexed by ``variable`` and ``contrast``, after the groups, ``model`` and ``output`` where there are several.

        - ``before``, ``after``: the two mean predictions.
        - ``estimate``: their difference or ratio; or the slope or elasticity.
        - ``se``, ``lower``, ``upper``, ``p``: with `ci`. A ratio's interval is formed on the log scale, and its ``p``
          tests 1.
        - ``share_up``, ``share_down``: the share of the rows' weight whose prediction rises, and falls.
        - ``n``: the rows that count.

    Warns
    -----
    ExtrapolationWarning
        If half or more of the rows that a contrast makes up lie far from real ones.

    See Also
    --------
    pdprof.profile : The whole curve of a variable.
    pdprof.refit : Confidence intervals for any model.

    Notes
    -----
    This is the average marginal effect, or average predictive contrast. With ``(a, b)`` it is the difference between
    two points of partial dependence. The interval comes from the scatter of refits or folds, or for a statsmodels
    result from its ``cov_params()`` by the delta method.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 1, 1, -1]})
    >>> def model(d):
    ...     return 10 * d.a * d.b
    >>> df.explain.effects(model, "a")  # doctest: +NORMALIZE_WHITESPACE
                       before  after  estimate  share_up  share_down  n
    variable contrast
    a        1 → 3        5.0   15.0      10.0      0.75        0.25  4
    >>> df.explain.effects(model, "a", (2, 3), compare="ratio").estimate.tolist()
    [1.5]
    """
    request = Request(change, compare, reference, versus, ci, uncertainty, warns_of_support=True)
    options = CallOptions(features, categorical, output, scale, sample, seed, engine, progress)
    bound = BoundInputs.open(
        data, model, Roles.given(weights=weights, exposure=exposure, by=by), options
    ).with_variables(var)
    return run_effects(bound, request)
