"""`weak_spots`."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import warning_once
from pdprof._explain.weak_spots.run import SpotRequest, run_weak_spots, variables_of
from pdprof._inputs.frame import as_labels
from pdprof._inputs.roles import Roles
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._run.target import with_target
from pdprof._scores.predictions import Predictions
from pdprof._types import Columns, Data, LossName, Output, PerRow


@warning_once
@with_shared_parameters
def weak_spots(
    data: Data,
    pred: object,
    target: PerRow | None = None,
    var: Columns | None = None,
    *,
    kind: Literal["bias", "loss"] = "bias",
    loss: LossName = "auto",
    top: int = 5,
    min_share: float = 0.02,
    ci: float = 0.95,
    cluster: PerRow | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    output: Output = None,
    seed: int = 0,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Find the sets of rows in which a model is wrong, each named by a rule on one or two columns.

    A rule on one input suggests that the shape of its effect is wrong; on two, that an interaction is missing; and on a
    column that is no input, that the model lacks it. Pass rows that the model was not fitted on, or folds. Draw the
    table with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {pred}
    {target}
    var : column label or list of labels, optional
        The columns that rules may use. Default: the model's inputs, or for predictions given as values, all columns
        that have no other role.
    kind : {"bias", "loss"}, default "bias"
        Look for rows whose predictions are too high or too low, or for rows with a higher loss than the others.
        Only the second takes `loss`.
    {loss}
    top : int, default 5
        The most spots for each prediction.
    min_share : float, default 0.02
        The least share of the rows' weight in a spot.
    ci : float, default 0.95
        The confidence level of the intervals. A model that is right gets any spot with a chance of at most 1 − ci.
    {cluster}
    {weights}
    {exposure}
    {features}
    {categorical}
    output : label, optional
        The one output of the model to search; for a classifier, one class against the rest. By default, three or more
        classes are each set against the rest for "bias", and share one loss for "loss".
    seed : int, default 0
        Seeds the split into halves, and the sample of a Dask frame of over a million rows.
    {progress}

    Returns
    -------
    DataFrame
        Indexed by ``spot``, the rule in words, after ``prediction`` for a dict and ``output`` for several classes. The
        most costly spot comes first: by share × (actual − expected)², without the square for "loss".

        - ``share``, ``n``: the spot's share of the weight, and its rows.
        - ``expected``: its mean prediction. For "loss", the mean loss of the other rows.
        - ``actual``: ``expected`` corrected by the error measured on the half that was not searched. For "loss", the
          spot's mean loss in that half.
        - ``lower``, ``upper``: the interval of ``actual``. ``p``: its p-value, adjusted for the number of rules tested.
        - ``condition``: the rule for ``DataFrame.query``. ``variables``: the columns that it uses.

        An empty table says that no spot was found, provided that ``attrs["searched"]`` is True. With too few rows,
        clusters or events it is False, and a warning and ``attrs["reason"]`` say why. ``attrs["tested"]`` counts the
        rules tested, and ``attrs["paired"]`` lists the columns whose pairs were tried. For a dict of predictions,
        both are dicts. ``attrs["output"]`` is the class, which is also printed above the table unless it is 1 or True.

    See Also
    --------
    pdprof.calibration : Actual against expected values along one variable.
    pdprof.validate : The fit over all rows, with any error in the total, which is no spot.

    Notes
    -----
    Rules are sought on a random half of the rows or clusters, after the error in the total is taken out. They are then
    measured and tested on the other half, with the adjustment of Holm (1979). Each prediction in a dict is searched by
    itself.

    References
    ----------
    Holm, S. (1979). A simple sequentially rejective multiple test procedure. *Scandinavian Journal of Statistics* 6(2),
    65-70.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"age": np.tile(np.arange(18, 68), 80), "rate": 0.5})
    >>> df["claims"] = np.random.default_rng(0).poisson(np.where(df.age <= 22, 1.5, 0.5))
    >>> spots = df.explain.weak_spots("rate", "claims")
    >>> spots[["n", "actual", "expected"]].round(1)  # doctest: +NORMALIZE_WHITESPACE
                n  actual  expected
    spot
    age ≤ 22  400     1.5       0.5
    >>> len(df.query(spots.condition.iloc[0]))
    400
    """
    request = SpotRequest(kind=kind, loss=loss, top=top, min_share=min_share, ci=ci)
    roles = Roles.given(weights=weights, target=target, exposure=exposure, cluster=cluster)
    options = CallOptions(features, categorical, output, seed=seed, progress=progress)
    bound = BoundInputs.open(data, pred, roles, options, takes_values=True)
    if features is not None and not bound.models:
        raise ValueError("features= names a model's inputs, and pred holds no model. List the columns in var=.")
    bound = replace(bound, table=with_target(bound.table, bound.models))
    given = None if var is None else as_labels(var, bound.table.frame, "var")
    read = [label for model in bound.predictors for label in variables_of(bound.table, model, given)]
    if categorical is not None and bound.categorical and not set(bound.categorical) & set(read):
        raise ValueError("categorical= names only columns that no rule may use. List them in var=, or leave it out.")
    predictions = Predictions.of(replace(bound, labels=list(dict.fromkeys(read))))
    return run_weak_spots(predictions, request, var=given)
