"""`calibration`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import check_confidence, check_count, warn, warning_once
from pdprof._inputs.dtypes import describe, has_levels, looks_like_numbers
from pdprof._inputs.frame import Label
from pdprof._inputs.levels import LevelCounts, in_order, warn_of_stray_spaces
from pdprof._inputs.roles import Roles
from pdprof._limits import check_bin_count
from pdprof._partitions import Table, lists_targets
from pdprof._result.calibration import BinLabels, calibration_result
from pdprof._result.layout import Axis
from pdprof._run.bound_inputs import CallOptions
from pdprof._run.context import role_settings
from pdprof._run.loop import Chunk, Task, run
from pdprof._scores.calibration_bins import Extent, LevelSlots, LineSlots, Slots, read_bins
from pdprof._scores.clusters import check_cluster_is_used, warn_of_split_clusters
from pdprof._scores.predictions import Predictions
from pdprof._scores.validate_loss import ChosenLoss, FaultCounts, objective_of, worded
from pdprof._scores.validate_rows import RowCounts, RowReader, Usable
from pdprof._stats.arrays import Array, divide
from pdprof._stats.calibration import BinSums, TargetKind
from pdprof._stats.merging import Fieldwise
from pdprof._types import Columns, Data, Output, PerRow


@warning_once
@with_shared_parameters
def calibration(
    data: Data,
    pred: object,
    target: PerRow | None = None,
    var: PerRow | None = None,
    *,
    bins: int | Iterable[object] = 10,
    by: PerRow | None = None,
    ci: float | None = 0.95,
    cluster: PerRow | None = None,
    min_rows: int = 1,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    output: Output = None,
    seed: int = 0,
    progress: bool | None = None,
) -> xr.Dataset:
    """Compare actual with expected values, in bins of the prediction or of a variable.

    Draw the result with ``.explain.plot()``, for a lift chart or a reliability diagram.

    Parameters
    ----------
    {data}
    {pred}
    {target}
    var : column label, array or Series, optional
        What to bin the rows by, such as an input, or the ratio of two predictions for a double lift chart. Each
        category gets a bin, and so do missing values. Default: the prediction.
    bins : int or list of edges, default 10
        So many bins of equal weight; fewer if equal values, which stay together, do not allow that. A bin holds its
        right edge. Rows beyond given edges get a bin at either end. Groups share their bins.
    {by}
    ci : float or None, default 0.95
        The confidence level of the interval for each bin's actual value. None gives no interval.
    {cluster}
    min_rows : int, default 1
        A bin with fewer rows, over all groups, joins its neighbour. Such categories are pooled as "(other)".
    {weights}
    {exposure}
    {features}
    {categorical}
    output : label, optional
        The one output of the model to use; for a classifier, one class against the rest. Default: the second class of
        a binary classifier, and otherwise each class against the rest.
    seed : int, default 0
        Seeds the sample that sets the edges on a Dask frame of over two million rows.
    {progress}

    Returns
    -------
    xarray.Dataset
        Along ``bin``, which has the coordinates ``left``, ``right`` and ``label``. ``model``, ``group`` and ``output``
        come first, where the call has them.

        - ``n``, ``weight``: the bin's rows, and their weight.
        - ``actual``, ``expected``: the weighted means of the target and of the prediction.
        - ``actual_lower``, ``actual_upper``: the interval for ``actual``.
        - ``ratio``, ``lower``, ``upper``: actual over expected, and the same interval for that.

    See Also
    --------
    pdprof.validate : The fit as a few numbers. It also judges a quantile, which this call refuses.
    pdprof.weak_spots : Search all inputs for rows where the model is wrong.

    Notes
    -----
    Each bin's variance comes from its own rows, so amounts and overdispersed counts are not taken for Poisson counts.
    The interval is that of a distribution with this mean and variance: beta for a target of 0 and 1, gamma for one that
    is never negative, and otherwise Student's t. Even for a perfect model, one 95% interval in twenty misses.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"claims": [0, 1, 0, 3], "years": [1, 0.5, 2, 2], "rate": [0.2, 0.6, 0.3, 1.0]})
    >>> ds = df.explain.calibration("rate", "claims", bins=2, exposure="years")
    >>> ds.explain.to_frame()[["label", "n", "actual", "expected", "ratio"]].round(2)
            label  n  actual  expected  ratio
    0  0.2 to 0.3  2     0.0      0.27   0.00
    1    0.6 to 1  2     1.6      0.92   1.74
    """
    if ci is not None:
        check_confidence(ci)
    check_count("min_rows", min_rows)
    wanted = read_bins(bins)
    if lists_targets(data, var):
        raise TypeError(f"var={var!r} lists columns, and the rows are binned by one. Call calibration for each.")
    roles = Roles.given(weights=weights, by=by, target=target, exposure=exposure, var=var, cluster=cluster)
    options = CallOptions(features, categorical, output, seed=seed, progress=progress)
    predictions = Predictions.open(data, pred, roles, options)
    check_cluster_is_used(predictions, cluster, ci)
    return run_calibration(predictions, bins=wanted, ci=ci, min_rows=min_rows)


def run_calibration(
    predictions: Predictions, *, bins: int | pd.Series = 10, ci: float | None = 0.95, min_rows: int = 1
) -> xr.Dataset:
    _check_are_means(predictions)
    warn_of_split_clusters(predictions)
    reader = RowReader.of(predictions, None)
    table, has_exposure = reader.table, reader.table.roles.exposure is not None
    if table.roles.cluster is not None and reader.sample is not None:
        raise ValueError(
            f"cluster= needs the rows together, and the limit for a Dask frame is {len(reader.sample):,}. Pass a "
            "sample of whole clusters."
        )
    usual = ChosenLoss.of("poisson" if has_exposure else "brier", [], has_exposure=False)
    gathering = _GatherForBins(reader, _is_categorical(table, predictions.bound.categorical), usual)
    summary = run(table, [gathering], "Predicting")[gathering]
    reader.check(summary.counts, summary.gathered)
    summary = replace(summary, gathered=summary.gathered.with_ties())
    _warn_of_doubts(reader, summary, has_exposure)

    binning = _Binning.of(reader, summary, bins, has_exposure)
    summed = binning.sums(summary.gathered) if reader.sample is None else run(table, [binning], "Binning")[binning]
    fields, labels = binning.described(summed, ci, min_rows)
    settings = role_settings(table) | {"ci": ci, "uncertainty": ci and "rows"}
    target = table.user_named.target
    about = table.descriptions([target]).get(target, {})
    settings |= {"response": about.get("long_name", target), "response_units": about.get("units")}
    settings["target_type"] = "probability" if binning.is_probability else None
    groups, classes = reader.groups, predictions.shown_classes
    axes = {
        "model": Axis(predictions.names if predictions.several else None),
        "group": Axis(groups.index if len(groups.names) > 1 else groups.labels),
        "output": Axis(classes, len(classes or []) > 1),
    }
    variable = None if table.roles.var is None else _name(table.roles.var)
    return calibration_result(fields, labels, variable, axes, settings)


def _name(values: pd.Series) -> str:
    return "value" if values.name is None else str(values.name)


def _is_categorical(table: Table, declared: list[Label]) -> bool:
    values = table.roles.var
    if values is None or values.name in declared:
        return values is not None
    if looks_like_numbers(values):
        warn(f"{_name(values)!r} is binned as categories, because {describe(values)} Or name it in categorical=.")
    return has_levels(values)


def _warn_of_doubts(reader: RowReader, summary: _RowsToBin, has_exposure: bool) -> None:
    counts = summary.counts
    if summary.oddities and (has_exposure or not counts.not_binary):
        kind = "counts or amounts" if has_exposure else "probabilities"
        warn(f"These look like {kind}, but {worded(summary.oddities, counts.usable)}. Those rows are used as they are.")
    if not counts.not_zero:
        warn(
            f"There are no events: {reader.target} is 0 (one class only) in all {counts.usable:,} rows. "
            "The intervals take an event to count 1, and mean nothing for amounts."
        )


def _check_are_means(predictions: Predictions) -> None:
    for index, model in enumerate(predictions.models):
        if model and isinstance(objective := objective_of(model), tuple) and objective[0] == "quantile":
            raise ValueError(
                f"{predictions.describe(index)} predicts a quantile, which is not meant to equal the mean of the "
                'target. Judge it by the "coverage" that validate gives. To set it against the mean all the same, '
                "pass its values: df.explain.predict(model)."
            )


@dataclass(frozen=True)
class _RowsToBin(Fieldwise):
    gathered: Usable
    counts: RowCounts
    oddities: FaultCounts
    levels: LevelCounts | None


@dataclass(frozen=True, eq=False)
class _GatherForBins(Task[_RowsToBin, _RowsToBin]):
    reader: RowReader
    has_levels: bool
    usual: ChosenLoss  # whose domain such values are usually in

    def summarise(self, chunk: Chunk) -> _RowsToBin:
        usable, counts = self.reader.read(chunk)
        values = usable.rows.roles.var
        levels = LevelCounts.of(values) if self.has_levels and values is not None else None
        oddities = self.reader.faults_under(self.usual, usable) if usable.observed.shape[1] == 1 else {}
        return _RowsToBin(self.reader.to_gather(usable), counts, oddities, levels)


#: By (prediction, output).
_Summed = dict[tuple[int, int], tuple[BinSums, Extent]]


@dataclass(frozen=True, eq=False)
class _Binning(Task[_Summed, _Summed]):
    reader: RowReader
    slots: dict[tuple[int, int], Slots]  # by (prediction, output)
    target: TargetKind
    is_probability: bool
    unit: float  # of weight, so that its powers neither overflow nor vanish
    lone_event: float  # the size of one event that counts 1, in that unit

    @classmethod
    def of(cls, reader: RowReader, summary: _RowsToBin, bins: int | pd.Series, has_exposure: bool) -> Self:
        rows, counts = summary.gathered, summary.counts
        count, _, outputs = rows.predicted.shape
        series = [(prediction, output) for prediction in range(count) for output in range(outputs)]
        slots: dict[tuple[int, int], Slots]
        if rows.rows.roles.var is None:
            slots = {key: LineSlots.of(_binned_by(rows, *key), rows.weights, bins) for key in series}
        else:
            slots = dict.fromkeys(series, _slots_of_variable(summary, rows.rows.roles.var, bins))
        check_bin_count(sum(map(len, slots.values())) * reader.groups.count)
        if reader.sample is not None and summary.levels is None and isinstance(bins, int):
            warn(f"The bins' edges come from {reader.sample_note()}. What is in the bins is summed over all rows.")
        is_binary = not counts.not_binary and not has_exposure
        target = TargetKind.BINARY if is_binary else TargetKind.SIGNED if counts.negative else TargetKind.AMOUNT
        is_probability = (
            not has_exposure and not summary.oddities and (is_binary or reader.predictions.classes is not None)
        )
        unit = float(rows.weights.mean())
        return cls(reader, slots, target, is_probability, unit, float(rows.rows.case_weights.mean()) / unit)

    def summarise(self, chunk: Chunk) -> _Summed:
        return self.sums(self.reader.read(chunk)[0].with_ties())

    def sums(self, rows: Usable) -> _Summed:
        by_series, weights, clusters = {}, rows.weights / self.unit, rows.clusters()
        summed = BinSums.of if clusters is None else partial(BinSums.of_clusters, clusters=clusters)
        for (prediction, output), slots in self.slots.items():
            places, extent = slots.place(_binned_by(rows, prediction, output))
            cells, shape = rows.groups * len(slots) + places, (self.reader.groups.count, len(slots))
            values = rows.observed[:, output], rows.predicted[prediction, :, output]
            sums = summed(self.target, *values, weights, cells, shape)
            if rows.rows.roles.share is not None:  # a row's copies may fall in several bins
                sums = replace(sums, n=np.bincount(cells, rows.rows.shares, sums.n.size).reshape(shape))
            by_series[prediction, output] = sums, extent
        return by_series

    def described(
        self, summed: _Summed, ci: float | None, min_rows: int
    ) -> tuple[dict[str, Array], list[list[BinLabels]]]:
        """The fields by (model, group, output, bin), and the labels by (model, output)."""
        bins = {
            key: self.slots[key].bins(sums.n.sum(axis=0).round(6), extent, min_rows)
            for key, (sums, extent) in summed.items()
        }
        size = max(len(labels.texts) for _, labels in bins.values())
        parts = [self._fields(summed[key][0].pooled(bins[key][0], size), ci) for key in self.slots]
        count, outputs = np.max(list(self.slots), axis=0) + 1
        shape = (count, outputs, self.reader.groups.count, size)
        fields = {name: np.reshape([part[name] for part in parts], shape).swapaxes(1, 2) for name in parts[0]}
        return fields, [[bins[prediction, output][1] for output in range(outputs)] for prediction in range(count)]

    def _fields(self, sums: BinSums, ci: float | None) -> dict[str, Array]:
        fields = {"n": _whole_rows(sums.n), "weight": sums.weight * self.unit}
        fields |= {"actual": divide(sums.actual, sums.weight), "expected": divide(sums.expected, sums.weight)}
        if ci is None:
            return fields
        lower, upper = sums.interval(self.target, ci, self.lone_event)
        return fields | {"actual_lower": lower, "actual_upper": np.minimum(upper, 1) if self.is_probability else upper}


def _whole_rows(counts: Array) -> Array:
    """Counts that may hold shares of rows, as whole numbers. Any share of a row is at least 1."""
    return np.asarray(np.maximum(np.rint(counts), counts > 0), np.int64)


def _binned_by(rows: Usable, prediction: int, output: int) -> pd.Series:
    values = rows.rows.roles.var
    return pd.Series(rows.predicted[prediction, :, output]) if values is None else values


def _slots_of_variable(summary: _RowsToBin, values: pd.Series, bins: int | pd.Series) -> Slots:
    if summary.levels is None:
        return LineSlots.of(values, summary.gathered.weights, bins)
    if isinstance(bins, pd.Series):
        raise TypeError(
            f"bins holds edges, but {_name(values)!r} has categories, which each get a bin. Leave bins out."
        )
    levels: list[Label] = in_order([level for level in summary.levels.counts if level is not None], values.dtype)
    warn_of_stray_spaces(levels, values.name)
    return LevelSlots(levels)
