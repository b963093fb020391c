"""`contributions`: why this prediction?"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import xarray as xr

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import is_real, warning_once
from pdprof._explain.contributions.players import named_players
from pdprof._explain.contributions.run import run_contributions
from pdprof._inputs.frame import Label
from pdprof._inputs.roles import Roles
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._types import Columns, Data, EngineName, Output, PerRow, RowChoice, Scale


@warning_once
@with_shared_parameters
def contributions(
    data: Data,
    model: object,
    var: Columns | Mapping[Label, Columns] | None = None,
    *,
    rows: Literal["auto"] | RowChoice = "auto",
    scale: Scale | None = None,
    tolerance: float = 0.01,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    output: Output = None,
    sample: int | None = None,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> xr.Dataset:
    """Split each case's prediction, less the mean prediction, among the inputs.

    The parts are Shapley values, and add up exactly. The table's rows are the reference that each case is compared
    with. Draw the result with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {model}
    var : column label, list of labels, or dict, optional
        The inputs that get a contribution. A dict gives a name to each set of columns that move together. Inputs that
        are left out form one more set, "(other)". Default: each of the model's inputs.
    rows : "auto", list of index labels, int or table, default "auto"
        The cases to explain: these rows, a random sample of this many, or new cases in a pandas, polars or Arrow table.
        "auto" is all rows where the values are exact and quick to find, and otherwise a sample of 100.
    {scale_link_first}
    tolerance : float, default 0.01
        Where the values must be sampled, each is within this share of the predictions' standard deviation of its exact
        value, with 95% confidence.
    {weights}
    {exposure}
    {features}
    categorical : column label or list of labels, optional
        Numeric columns that are codes for categories. It changes how their values are shown, and no contribution.
    {output}
    sample : int, optional
        Compare the cases with a random sample of this many rows. Default: all rows, or 100,000 of a Dask frame.
    {seed}
    {engine}
    {progress}

    Returns
    -------
    xarray.Dataset
        By (row, variable), after any ``model`` and ``output``. Refits stand for the given model, and folds for their
        mean. ``attrs["method"]`` says how the values were found.

        - ``contribution``: the Shapley value. ``se``: its standard error from sampling, 0 where it is exact.
        - ``baseline``: the mean prediction. ``row_prediction``: that plus the case's contributions.
        - ``baseline_response``, ``row_response``: those two in the response's units, for values on a known link scale.
        - ``row_value``, ``row_label``: each case's own values, as numbers and as text.

    See Also
    --------
    pdprof.importance : The mean absolute contribution of each input.
    pdprof.profile : What an input does over its whole range.
    pdprof.permutation_importance : How much the fit rests on an input.

    Notes
    -----
    These are the Shapley values (Shapley, 1953) of the game in which a set of inputs is worth its partial dependence:
    the mean prediction over all rows, with those inputs set to the case's own values. They are exact for trees that
    add up on the scale, for linear models, and for few inputs with few distinct rows. Like partial dependence, they
    make up rows that may not exist when inputs are correlated. Let such inputs move together, with a dict in `var`.

    References
    ----------
    Shapley, L. S. (1953). A value for n-person games. *Contributions to the Theory of Games* 2, 307-317.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    >>> ds = df.explain.contributions(lambda d: 4 * d.a * d.b + 2 * d.a, rows=[3])
    >>> ds.explain.to_frame()[["variable", "contribution", "baseline", "row_prediction"]]
      variable  contribution  baseline  row_prediction
    0        a           2.5       2.0             6.0
    1        b           1.5       2.0             6.0
    """
    if not (is_real(tolerance) and 0 < tolerance < 1):
        raise ValueError(
            f"tolerance={tolerance!r} must be a share of the predictions' standard deviation between 0 and 1, such "
            "as 0.01."
        )
    options = CallOptions(features, categorical, output, scale, sample, seed, engine, progress)
    bound = BoundInputs.open(data, model, Roles.given(weights=weights, exposure=exposure), options)
    players = named_players(var, bound)
    bound = bound.with_variables(None if var is None else [label for labels in players.values() for label in labels])
    return run_contributions(bound, players, rows, tolerance)
