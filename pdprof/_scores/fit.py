"""`r2` and `score`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdprof._errors import warn
from pdprof._inputs.frame import Label
from pdprof._inputs.groups import Groups, by_group
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import check_total_weight
from pdprof._partitions import Table
from pdprof._run.loop import Chunk, Task, run
from pdprof._scores.predictions import Predictions
from pdprof._scores.undefined import Faults, fault
from pdprof._stats.arrays import Array
from pdprof._stats.fit import fit_moments, fit_scores
from pdprof._stats.merging import Fieldwise
from pdprof._stats.moments import Moments
from pdprof._types import Columns, Data, PerRow


def r2(
    data: Data,
    pred: object,
    target: PerRow | None = None,
    *,
    weights: PerRow | None = None,
    by: PerRow | None = None,
    features: Columns | None = None,
) -> Any:
    """Measure how well predictions fit: R² = 1 − Σ(y − ŷ)² / Σ(y − ȳ)², never clipped.

    Rows without an observed value are dropped. So are rows without a prediction, with a warning.

    Parameters
    ----------
    data : pandas or Dask DataFrame, or xarray Dataset
    pred : column label, array, Series, model or callable, or a dict of those
        A Series is aligned by its index. A binary classifier gives the probability of its second class.
    target : column label, array or Series
        Default: ``data.attrs["target"]``, else the response that the model records, else the one
        column that is left over.
    weights : column label, array or Series
    by : column label or Series
    features : list of labels
        The columns that the model takes. Default: those it was fitted on; for a callable, all.

    Returns
    -------
    float, Series or DataFrame
        A Series for a dict of predictions or for groups, and a DataFrame (groups down) for both.

    Examples
    --------
    >>> df = pd.DataFrame({"y": [1, 2, 3, 4, 5]})
    >>> round(df.explain.r2([1.4, 2.3, 2.9, 4, 5], "y"), 3), round(df.explain.r2(10 * df.y, "y"), 1)
    (0.974, -444.5)
    """
    table, predictions = Predictions.open(data, pred, Roles(weights, by, target), features)
    scores, groups = measure(table, predictions, as_error=by is None and not predictions.several)
    values, index = scores["r2"], groups.index
    if predictions.several:
        names = predictions.index
        return pd.Series(values[0], names, name="r2") if index is None else pd.DataFrame(values, index, names)
    return float(values[0, 0]) if index is None else pd.Series(values[:, 0], index, name="r2")


def score(
    data: Data,
    pred: object,
    target: PerRow | None = None,
    *,
    weights: PerRow | None = None,
    by: PerRow | None = None,
    features: Columns | None = None,
) -> pd.DataFrame:
    """Measure the fit, and say why R² falls short of r²: R² = r² − scale_loss − bias_loss.

    ``scale_loss`` is (r − s_ŷ/s_y)² and ``bias_loss`` is ((mean ŷ − ȳ)/s_y)². The arguments are those of `r2`.

    Returns
    -------
    DataFrame
        A row for each prediction and group: n, r, r2, fvu, rmse, bias_loss, scale_loss.

    Examples
    --------
    >>> df = pd.DataFrame({"y": [1, 2, 3, 4, 5]})
    >>> df.explain.score(10 * df.y, target="y").round(1)
                n    r     r2    fvu  rmse  bias_loss  scale_loss
    prediction  5  1.0 -444.5  445.5  29.8      364.5        81.0
    """
    table, predictions = Predictions.open(data, pred, Roles(weights, by, target), features)
    scores, groups = measure(table, predictions, as_error=False)
    index = groups.nested(predictions.index) if predictions.several or groups.index is None else groups.index
    return pd.DataFrame({name: values.ravel() for name, values in scores.items()}, index)


@dataclass(frozen=True)
class _Fit(Fieldwise):
    weight: float
    lacking: Array  # by prediction: the rows that it has no value for
    dropped: int
    moments: dict[Label, tuple[Moments, ...]]  # by group and prediction


@dataclass(frozen=True, eq=False)
class _Score(Task[_Fit, _Fit]):
    predictions: Predictions

    def summarise(self, chunk: Chunk) -> _Fit:
        rows = chunk.rows
        observed, predicted = self.predictions.read(rows)
        lacking = np.array([~one.present & observed.present & (rows.weights > 0) for one in predicted])
        weights = np.where(lacking.any(axis=0), 0.0, rows.weights)

        def moments(members: Array | slice) -> tuple[Moments, ...]:
            truth = observed.take(members)
            return tuple(fit_moments(truth, one.take(members), weights[members]) for one in predicted)

        return _Fit(rows.weights.sum(), lacking.sum(axis=1), int(lacking.any(axis=0).sum()), by_group(rows, moments))


def measure(table: Table, predictions: Predictions, as_error: bool) -> tuple[dict[str, Array], Groups]:
    """Each score by (group, prediction), and the groups."""
    scoring = _Score(predictions)
    results = run(table, [scoring])
    found, like = results[scoring], results.table.rows
    check_total_weight(found.weight)
    if found.dropped:
        culprits = ", ".join(predictions.describe(index) for index in np.flatnonzero(found.lacking).tolist())
        everywhere = " from every prediction's score" if len(predictions.names) > 1 else ""
        warn(f"{found.dropped:,} rows were dropped{everywhere}, because {culprits} is missing (NaN) there.")
    groups, faults = Groups.found(found.moments, like), Faults("R²")
    subject = "the target" if like.target.name is None else f"the target {like.target.name!r}"
    for group in groups.keys:
        for index, moments in enumerate(found.moments[group]):
            if cause := fault(moments.n[0, 0], moments.sd[0, 0]):
                faults.add(subject, cause, group)
            elif not np.isfinite(moments.sd[1, 0]):
                faults.add(predictions.describe(index), str(fault(2, np.nan)), group)
    faults.report(as_error, groups.labels is not None)
    cells = [[fit_scores(moments) for moments in found.moments[group]] for group in groups.keys]
    scores = {key: np.array([[cell[key] for cell in row] for row in cells]) for key in cells[0][0]}
    if predictions.guessed_target is not None and (scores["r2"] < 0).any():
        warn(
            f"R² is negative, and {predictions.guessed_target!r} was taken as the observed values only because "
            "it is the one column left. If that is wrong, pass target=."
        )
    return scores, groups


@dataclass(frozen=True)
class Paired:
    """The rows that were scored, for drawing."""

    observed: Array
    predicted: list[Array]
    weights: Array
    names: list[Label] | None  # None for a single prediction
    target: str
    r: Array
    r2: Array


def pair_up(data: Data, pred: object, target: object, weights: object, features: Columns | None) -> Paired:
    table, predictions = Predictions.open(data, pred, Roles(weights=weights, target=target), features)
    if table.lazy:
        raise TypeError("plot_fit draws rows, which a Dask frame would have to gather. Pass ddf.sample(...).compute().")
    rows = table.rows
    observed, predicted = predictions.read(rows)
    # Scoring the values that were just read spares a second call of each model.
    name, names = rows.target.name, predictions.names if predictions.several else None
    read = replace(
        rows.roles, target=pd.Series(observed.value, name=name), pred=tuple(pd.Series(one.value) for one in predicted)
    )
    scores, _ = measure(replace(table, roles=read), replace(predictions, models=[None] * len(predicted)), as_error=True)
    used = np.logical_and.reduce([observed.present, rows.weights > 0, *(one.present for one in predicted)])
    values = [one.value[used] for one in predicted]
    target = "" if name is None else str(name)
    return Paired(observed.value[used], values, rows.weights[used], names, target, scores["r"][0], scores["r2"][0])
