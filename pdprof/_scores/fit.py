"""`r2` and `score`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack, cast, overload

import numpy as np
import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import listing, warning_once
from pdprof._inputs.frame import Label
from pdprof._inputs.groups import Groups, Key, by_group
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import Rows, check_total_weight
from pdprof._partitions import lists_targets
from pdprof._run.bound_inputs import CallOptions
from pdprof._run.loop import Chunk, Task, run
from pdprof._scores.predictions import Among, Omissions, Predictions, ReadRows
from pdprof._scores.undefined import Faults, fault
from pdprof._stats.arrays import Array
from pdprof._stats.fit import fit_moments, fit_scores
from pdprof._stats.merging import Fieldwise
from pdprof._stats.moments import Moments
from pdprof._types import Columns, Data, Grouped, OneColumn, OneModel, Output, PerRow
from pdprof._uncertainty.fits import Fits

_OnePrediction = OneModel | Fits | OneColumn | list[Any]


class _Options(TypedDict, total=False):
    """The arguments of `r2` that have no say in the type of its result."""

    weights: PerRow | None
    exposure: PerRow | None
    features: Columns | None
    output: Output
    progress: bool | None


@overload
def r2(
    data: Data,
    pred: Mapping[Any, object],
    target: OneColumn | None = None,
    *,
    by: None = None,
    **options: Unpack[_Options],
) -> pd.Series[float]: ...
@overload
def r2(
    data: Data, pred: Mapping[Any, object], target: PerRow | None = None, *, by: Grouped, **options: Unpack[_Options]
) -> pd.DataFrame: ...
@overload
def r2(
    data: Data, pred: _OnePrediction, target: OneColumn | None = None, *, by: None = None, **options: Unpack[_Options]
) -> float: ...
@overload
def r2(
    data: Data, pred: _OnePrediction, target: PerRow | None = None, *, by: Grouped, **options: Unpack[_Options]
) -> pd.Series[float]: ...
@overload
def r2(
    data: Data, pred: object, target: PerRow | None = None, *, by: PerRow | None = None, **options: Unpack[_Options]
) -> float | pd.Series[float] | pd.DataFrame: ...
@warning_once
@with_shared_parameters
def r2(
    data: Data,
    pred: object,
    target: PerRow | None = None,
    *,
    weights: PerRow | None = None,
    by: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    output: Output = None,
    progress: bool | None = None,
) -> float | pd.Series[float] | pd.DataFrame:
    """Measure how well predictions fit, as R².

    It is 1 for perfect predictions, 0 for predicting the mean, and negative for anything worse.

    Parameters
    ----------
    {data}
    {pred}
    {targets}
    {weights}
    {by}
    {exposure}
    {features}
    {output_scored}
    {progress}

    Returns
    -------
    float, Series or DataFrame
        A float for one prediction. A Series for a dict of predictions, for groups or for a list of targets. A
        DataFrame, with a column for each prediction, for a dict together with groups or targets. For one target, a
        table's ``attrs`` name it as ``target``, and the class as ``output``.

    Raises
    ------
    ValueError
        If one float was asked for and it is undefined, as for a constant target. In a table it is NaN, with a warning.

    See Also
    --------
    pdprof.score : Why R² falls short of the squared correlation.
    pdprof.validate : Scores for counts, amounts, classes and quantiles, with intervals.
    pdprof.plot_fit : Observed against predicted values.

    Notes
    -----
    R² = 1 − Σ(y − ŷ)² / Σ(y − ȳ)², never clipped. Rows without an observed value are dropped. So are rows that lack any
    of the predictions compared, with a warning.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"y": [1, 2, 3, 4, 5], "guess": [1.4, 2.3, 2.9, 4, 5]})
    >>> round(df.explain.r2("guess", "y"), 3)
    0.974

    Predictions that are ten times too large correlate perfectly, and fit badly:

    >>> df.explain.r2({"near": "guess", "tenfold": 10 * df.y}, "y").round(3).to_dict()
    {'near': 0.974, 'tenfold': -444.5}
    """
    if lists_targets(data, target):
        every = score(
            data,
            pred,
            target,
            weights=weights,
            by=by,
            exposure=exposure,
            features=features,
            output=output,
            progress=progress,
        )
        if not isinstance(pred, Mapping):
            return every["r2"]
        # unstack(sort=False) would be shorter, but can put values under the wrong labels.
        rows, columns = every.droplevel("prediction").index.unique(), every.index.unique("prediction")
        return every["r2"].unstack("prediction").reindex(index=rows, columns=columns)
    roles = Roles.given(weights=weights, exposure=exposure, by=by, target=target)
    predictions = Predictions.open(data, pred, roles, CallOptions(features, output=output, progress=progress))
    scores, groups = measure(predictions, as_error=by is None and not predictions.several)
    values, index = scores["r2"], groups.index
    result: pd.Series | pd.DataFrame
    if predictions.several:
        names = predictions.index
        result = pd.Series(values[0], names, name="r2") if index is None else pd.DataFrame(values, index, names)
    elif index is None:
        return float(values[0, 0])
    else:
        result = pd.Series(values[:, 0], index, name="r2")
    result.attrs = predictions.scored
    return result


@warning_once
@with_shared_parameters
def score(
    data: Data,
    pred: object,
    target: PerRow | None = None,
    *,
    weights: PerRow | None = None,
    by: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    output: Output = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Measure the fit, and say why R² falls short of the squared correlation.

    Draw the table with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {pred}
    {targets}
    {weights}
    {by}
    {exposure}
    {features}
    {output_scored}
    {progress}

    Returns
    -------
    DataFrame
        A row for each prediction, group and target. An undefined value is NaN, with a warning.

        - ``n``: the rows scored.
        - ``r``: the correlation of predictions and observed values.
        - ``r2``: R². ``fvu``: the fraction of variance unexplained, 1 − R².
        - ``rmse``: the root mean squared error.
        - ``bias_loss``, ``scale_loss``: the R² lost by a wrong mean, and by a wrong spread.

    See Also
    --------
    pdprof.r2 : R² alone.
    pdprof.validate : Scores for counts, amounts, classes and quantiles, with intervals.

    Notes
    -----
    R² = r² − scale_loss − bias_loss (Murphy, 1988). With s for a standard deviation, ``scale_loss`` is (r − s_ŷ/s_y)²
    and ``bias_loss`` is ((mean ŷ − ȳ)/s_y)². Rows without an observed value are dropped. So are rows that lack any of
    the predictions compared, with a warning.

    References
    ----------
    {murphy}

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"y": [1, 2, 3, 4, 5]})
    >>> df.explain.score(10 * df.y, target="y").round(1)
                n    r     r2    fvu  rmse  bias_loss  scale_loss
    prediction  5  1.0 -444.5  445.5  29.8      364.5        81.0
    """
    roles = Roles.given(weights=weights, exposure=exposure, by=by, target=target)
    options = CallOptions(features, output=output, progress=progress)
    if not lists_targets(data, target):
        return _score(Predictions.open(data, pred, roles, options))
    if output is not None:
        raise ValueError("With a list of targets, each is scored against its own output. Leave output= out.")
    targets = pd.Index(list(cast(Iterable[Label], target)), name="target", tupleize_cols=False)
    tables = []
    for place, label in enumerate(targets):
        predictions = Predictions.open(data, _column_of(pred, place, targets), replace(roles, target=label), options)
        tables.append(_score(replace(predictions, among=Among(place, list(targets)))))
    joined = pd.concat(tables, keys=targets)
    return joined if by is not None or isinstance(pred, Mapping) else joined.set_axis(targets)


def _column_of(pred: object, place: int, targets: pd.Index) -> object:
    """Predictions that come as a table, for one of several targets."""
    if isinstance(pred, Mapping):
        return {name: _column_of(one, place, targets) for name, one in pred.items()}
    if not isinstance(pred, pd.DataFrame | np.ndarray):
        return pred
    if pred.ndim != 2 or pred.shape[1] != len(targets):
        raise ValueError(f"pred has shape {pred.shape}, but needs a column for each of the {len(targets)} targets.")
    if isinstance(pred, np.ndarray):
        return pred[:, place]
    return pred[targets[place]] if set(pred.columns) == set(targets) else pred.iloc[:, place]


def _score(predictions: Predictions) -> pd.DataFrame:
    scores, groups = measure(predictions, as_error=False)
    index = groups.nested(predictions.index) if predictions.several or groups.index is None else groups.index
    result = pd.DataFrame({name: values.ravel() for name, values in scores.items()}, index)
    result.attrs = predictions.scored
    return result


@dataclass(frozen=True)
class _FitMoments(Fieldwise):
    weight: float
    omissions: Omissions
    moments: dict[Key, tuple[Moments, ...]]  # by group and prediction


@dataclass(frozen=True, eq=False)
class _Score(Task[_FitMoments, _FitMoments]):
    predictions: Predictions

    def summarise(self, chunk: Chunk) -> _FitMoments:
        rows, read = chunk.rows, read_one_output(self.predictions, chunk.rows)
        weights = np.where(read.is_usable, rows.weights, 0.0)

        def moments(members: Array | slice) -> tuple[Moments, ...]:
            observed = read.observed[0].take(members)
            each = [fit_moments(observed, values.take(members), weights[members]) for (values,) in read.predicted]
            if rows.roles.original is None:
                return tuple(each)
            count = rows.take(members).count(read.is_usable[members])
            return tuple(replace(of_copies, n=np.full_like(of_copies.n, count)) for of_copies in each)

        return _FitMoments(rows.weights.sum(), read.omissions, by_group(rows, moments))


def read_one_output(predictions: Predictions, rows: Rows) -> ReadRows:
    if len(predictions.shown_classes or []) > 1:
        raise ValueError(
            f"r and R² need one number per row, and the model has the classes {listing(predictions.classes or [])}. "
            "Score one class's probability with output=, or all of them with validate."
        )
    read = predictions.read(rows)
    if (width := max(map(len, read.predicted))) > 1:
        raise ValueError(
            f"r and R² need one number per row, and the model gives {width}. Pick one with output=, or list a "
            "target for each."
        )
    return read


def measure(predictions: Predictions, as_error: bool) -> tuple[dict[str, Array], Groups]:
    """Each score by (group, prediction), and the groups."""
    scoring = _Score(predictions)
    results = run(predictions.table, [scoring], "Scoring")
    summary, like = results[scoring], results.table.rows
    check_total_weight(summary.weight)
    predictions.warn_of_dropped(summary.omissions)
    predictions.check_totals(summary.omissions)

    groups, faults = Groups.from_keys(summary.moments, like), Faults("R²")
    subject = "the target" if like.target.name is None else f"the target {like.target.name!r}"
    for key, group in zip(groups.keys, groups.labels or [None], strict=True):
        for index, moments in enumerate(summary.moments[key]):
            if cause := fault(moments.n[0, 0], moments.sd[0, 0]):
                faults.add(subject, cause, group)
            elif not np.isfinite(moments.sd[1, 0]):
                faults.add(predictions.describe(index), str(fault(2, np.nan)), group)
    faults.report(as_error, groups.labels is not None)
    cells = [[fit_scores(moments) for moments in summary.moments[group]] for group in groups.keys]
    scores = {key: np.array([[cell[key] for cell in row] for row in cells]) for key in cells[0][0]}
    mapped = results.table.with_masked(groups)
    return {name: groups.spread(values, mapped) for name, values in scores.items()}, mapped


@dataclass(frozen=True)
class Paired:
    """The rows that were scored, for drawing. With an exposure, values are rates and weights include it."""

    observed: Array
    predicted: list[Array]
    weights: Array
    names: list[Label] | None  # None for a single prediction
    target: str
    r: Array  # by (group, prediction)
    r2: Array
    exposure: str | None
    groups: pd.Index | None
    codes: Array  # each row's group


def pair_up(
    data: Data,
    pred: object,
    target: object,
    *,
    weights: object = None,
    by: object = None,
    exposure: object = None,
    features: Columns | None = None,
    output: Output = None,
) -> Paired:
    roles = Roles.given(weights=weights, by=by, exposure=exposure, target=target)
    predictions = Predictions.open(data, pred, roles, CallOptions(features, output=output))
    predictions.table.check_in_memory(
        TypeError("plot_fit draws rows, which a Dask frame would have to gather. Pass ddf.sample(...).compute().")
    )
    predictions = predictions.as_values()
    scores, groups = measure(predictions, as_error=by is None)
    rows = predictions.table.rows
    read = predictions.read(rows)
    used, name = read.is_usable, rows.target.name
    return Paired(
        observed=read.observed[0].value[used],
        predicted=[values.value[used] for (values,) in read.predicted],
        weights=rows.weights[used],
        names=predictions.names if predictions.several else None,
        target="" if name is None else str(name),
        r=scores["r"],
        r2=scores["r2"],
        exposure=None if rows.roles.exposure is None else str(rows.roles.exposure.name or "exposure"),
        groups=groups.index,
        codes=groups.of(rows).codes[used],
    )
