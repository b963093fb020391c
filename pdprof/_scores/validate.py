"""`validate`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import check_choice, check_confidence, warn, warning_once
from pdprof._inputs.roles import Roles
from pdprof._progress import Advance, progress_bar
from pdprof._result.class_name import class_caption
from pdprof._result.labels import as_plain
from pdprof._run.bound_inputs import CallOptions
from pdprof._run.loop import Chunk, Task, run
from pdprof._scores.clusters import check_cluster_is_used, warn_of_split_clusters
from pdprof._scores.predictions import Predictions
from pdprof._scores.undefined import Faults
from pdprof._scores.validate_loss import ChosenLoss, constant_target
from pdprof._scores.validate_rows import RowCounts, RowReader, Usable
from pdprof._stats.arrays import Array
from pdprof._stats.assessment import DECOMPOSITION, Assessment, GroupMetrics
from pdprof._stats.grouping import Grouping
from pdprof._stats.losses import Loss, Pinball
from pdprof._stats.merging import Fieldwise
from pdprof._stats.metrics import MetricTotals
from pdprof._stats.skewed_interval import FEWEST_UNITS
from pdprof._types import Columns, Data, LossName, Output, PerRow


@warning_once
@with_shared_parameters
def validate(
    data: Data,
    pred: object,
    target: PerRow | None = None,
    *,
    loss: LossName = "auto",
    by: PerRow | None = None,
    ci: float | None = None,
    versus: Literal["group", "model"] | None = None,
    cluster: PerRow | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    output: Output = None,
    seed: int = 0,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Score predictions by the loss that suits them, and say whether they fall short in ranking or in level.

    Draw the table with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {pred}
    {target}
    {loss}
    {by}
    ci : float, optional
        A confidence level, such as 0.95. Adds intervals from a bootstrap of the rows, with the models held fixed. With
        fewer than five rows, clusters or events they are NaN.
    versus : {"group", "model"}, optional
        Give the metrics of each later group or prediction less those of the first. Predictions are paired by row.
        Groups are independent, except for the clusters that they share.
    {cluster}
    {weights}
    {exposure}
    {features}
    {output_scored}
    seed : int, default 0
        Seeds the bootstrap, and the sample of a Dask frame of over two million rows.
    {progress}

    Returns
    -------
    DataFrame
        Indexed by ``metric``, after the groups and ``prediction`` for a dict. The column is ``estimate``; `ci` adds
        ``se``, ``lower`` and ``upper``, and with `versus` also ``p``. ``attrs`` name the ``loss``, the ``target``, and
        the class as ``output``. A metric that has no meaning for the loss or the target is left out.

        - ``loss``, ``null_loss``: the mean loss of the predictions, and of the best constant.
        - ``d2``: 1 − loss / null_loss, which is R² for the squared loss.
        - ``miscalibration``: the loss that is due to wrong levels. ``discrimination``: the loss that the predictions'
          ranking could remove. These two get no interval.
        - ``gini``: the normalised Gini coefficient. ``auc``: the area under the ROC curve, for a target of 0 and 1.
        - ``actual_over_expected``: the total observed over the total predicted.
        - ``coverage``: for a quantile, the share of observed values at or below it.

    See Also
    --------
    pdprof.calibration : Where the predictions are too high or too low, with intervals.
    pdprof.weak_spots : The sets of rows in which the model is wrong.
    pdprof.score : R² and its parts.

    Notes
    -----
    Let S be the weighted mean loss, z the predictions, and c the isotonic regression of the target on z. Then
    ``miscalibration`` is S(z) − S(c), and ``discrimination`` is null_loss − S(c) (Dimitriadis et al., 2021). Since c is
    fitted to the scored rows, ``miscalibration`` is above 0 even for a perfect model: compare it only on the same rows.

    Rows without an observed value are dropped. So are rows that lack any of the predictions compared, with a warning.

    References
    ----------
    Dimitriadis, T., Gneiting, T. and Jordan, A. I. (2021). Stable reliability diagrams for probabilistic classifiers.
    *Proceedings of the National Academy of Sciences* 118(8), e2016191118.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"claims": [0, 1, 0, 3], "years": [1, 0.5, 2, 2], "rate": [0.2, 0.6, 0.3, 1.0]})
    >>> table = df.explain.validate("rate", "claims", exposure="years")
    >>> table.attrs["loss"]
    'poisson'
    >>> table.estimate[["d2", "actual_over_expected"]].round(2).to_dict()
    {'d2': 0.52, 'actual_over_expected': 1.29}
    """
    if ci is not None:
        check_confidence(ci)
    if versus is not None:
        check_choice("versus", versus, ["group", "model"])
    roles = Roles.given(weights=weights, by=by, target=target, exposure=exposure, cluster=cluster)
    predictions = Predictions.open(
        data, pred, roles, CallOptions(features, output=output, seed=seed, progress=progress)
    )
    predictions = predictions.on(predictions.bound.for_versus(versus).table)
    check_cluster_is_used(predictions, cluster, ci)
    result = run_validate(predictions, loss=loss, ci=ci, versus=versus)
    if predictions.classes:
        result.columns.name = class_caption(result.attrs.get("output"))
    return result


def run_validate(
    predictions: Predictions, *, loss: object = "auto", ci: float | None = None, versus: str | None = None
) -> pd.DataFrame:
    options, has_exposure = predictions.bound.options, predictions.table.roles.exposure is not None
    if versus == "model" and len(predictions.names) < 2:
        raise ValueError('versus="model" compares predictions. Pass a dict of two or more, the benchmark first.')
    if versus == "group" and not predictions.table.roles.by:
        raise ValueError('versus="group" compares groups of rows. Name them with by=.')
    warn_of_split_clusters(predictions)
    chosen = ChosenLoss.of(loss, predictions.models, has_exposure)
    reader = RowReader.of(predictions, chosen)
    if versus == "group" and reader.groups.count < 2:
        raise ValueError('versus="group" compares groups of rows, and by= gives only one.')
    gathering = _Gather(reader, chosen if reader.sample is not None and ci is None else None)
    summary = run(reader.table, [gathering], "Predicting")[gathering]
    reader.check(summary.counts, summary.gathered)

    of_rows = chosen.for_outputs(summary.gathered.observed.shape[1])
    assessment = Assessment(_metrics(of_rows, summary, has_exposure), versus, ci, options.seed)
    if reader.sample is not None:
        _warn_of_sample(reader, assessment)
    with progress_bar(options.progress if ci else False, "Resampling", max(len(summary.gathered), 1)) as advance:
        blocks = _blocks(_measure_groups(reader, summary, of_rows, assessment, advance), assessment)

    index = pd.Index(assessment.metrics, name="metric")
    inner = [predictions.index, index] if predictions.several else [index]
    groups, first = reader.groups, None
    if versus == "model":
        inner[0], first = inner[0][1:], predictions.names[0]
    elif versus == "group" and groups.labels:
        first, blocks = groups.labels[0], blocks[1:]
        groups = replace(groups, keys=groups.keys[1:])
    result = pd.DataFrame(
        blocks.reshape(-1, blocks.shape[-1]),
        groups.named_apart(assessment.columns).nested(*inner),
        assessment.columns,
    )
    settings = {
        "loss": chosen.name,
        "ci": ci,
        "uncertainty": ci and "rows",
        "versus": versus,
        "versus_label": as_plain(first),
    }
    result.attrs = predictions.scored | {name: value for name, value in settings.items() if value is not None}
    return result


@dataclass(frozen=True)
class _Gathered(Fieldwise):
    gathered: Usable
    counts: RowCounts
    totals: dict[int, MetricTotals]  # by group, where the gathered rows are not all


@dataclass(frozen=True, eq=False)
class _Gather(Task[_Gathered, _Gathered]):
    reader: RowReader
    totalled: ChosenLoss | None  # if all rows are to be summed beside a sample

    def summarise(self, chunk: Chunk) -> _Gathered:
        usable, counts = self.reader.read(chunk)
        gathered = self.reader.to_gather(usable)
        if counts.faults or self.totalled is None:
            return _Gathered(gathered, counts, {})
        loss = self.totalled.for_outputs(usable.observed.shape[1])
        return _Gathered(
            gathered, counts, {group: one.scored(loss).totals() for group, one in usable.by_group().items()}
        )


def _metrics(loss: Loss, summary: _Gathered, has_exposure: bool) -> list[str]:
    names = ["loss", "null_loss", "d2"]
    if isinstance(loss, Pinball):
        return [*names, "coverage"]
    if summary.gathered.observed.shape[1] > 1:
        return names
    names += DECOMPOSITION
    if not summary.counts.negative:
        names.append("gini")
    if not summary.counts.not_binary and not has_exposure:
        names.append("auc")
    return [*names, "actual_over_expected"]


def _warn_of_sample(reader: RowReader, assessment: Assessment) -> None:
    if assessment.level is not None:
        warn(f"With ci=, every value comes from {reader.sample_note()}. Without it, those that are sums use all rows.")
        return
    unmerged = ["null_loss", "d2"] if "coverage" in assessment.metrics else [*DECOMPOSITION, "gini", "auc"]
    if sampled := [name for name in assessment.metrics if name in unmerged]:
        warn(f"{', '.join(sampled)} need sorted rows, and come from {reader.sample_note()}. The rest use all rows.")


def _blocks(groups: Iterator[GroupMetrics], assessment: Assessment) -> Array:
    """By (group, prediction, metric, column)."""
    first = next(groups)
    return np.array([assessment.block(group, first) for group in chain([first], groups)])


def _measure_groups(
    reader: RowReader, summary: _Gathered, loss: Loss, assessment: Assessment, advance: Advance
) -> Iterator[GroupMetrics]:
    """Each group's metrics in turn, with one warning at the end for each kind of NaN."""
    groups, rows_of = reader.groups, summary.gathered.with_ties().by_group()
    clusters_of = {} if assessment.level is None else _clusters_by_group(summary.gathered, groups.count)
    unscored, unranked, unsure = Faults("Every metric"), Faults("d2, like gini and auc,"), Faults("The interval")
    for index, group in enumerate(groups.labels or [None]):
        rows, clusters = rows_of.get(index), clusters_of.get(index)
        varies_beyond_sample = index in summary.totals and summary.totals[index].null_loss > 0
        if rows is not None and not varies_beyond_sample and (cause := constant_target(rows.observed)):
            if groups.labels is None:
                raise ValueError(f"Nothing can be validated: {reader.target} {cause}. Check the filter or the target.")
            unranked.add(reader.target, cause, group)
        scored = None if rows is None else rows.scored(loss, ranked="gini" in assessment.metrics)
        if index in summary.totals:
            yield assessment.estimated_from_totals(summary.totals[index], scored)
        elif scored is None:
            unscored.add(reader.target, "has no usable row", group)
            yield GroupMetrics(np.full((len(reader.predictions.names), len(assessment.metrics)), np.nan))
        elif assessment.level is None:
            yield assessment.estimated(scored)
        elif lack := _too_few(scored.observed, clusters):
            unsure.add(reader.target, lack, group)
            advance(len(scored))
            yield assessment.estimated(scored)
        else:
            yield assessment.bootstrapped(scored, clusters, advance)
    for faults in (unscored, unranked, unsure):
        faults.report(as_error=False, grouped=groups.labels is not None)


def _clusters_by_group(rows: Usable, count: int) -> dict[int, Array]:
    """Each row's cluster, if there are any, under a number that means the same in every group."""
    clusters = rows.clusters()
    if clusters is None:
        return {}
    return {group: clusters[members] for group, members in Grouping(rows.groups, count).members()}


def _too_few(observed: Array, clusters: Array | None) -> str | None:
    """What a target has too few of for an interval, if anything. No resample shows events that were not seen."""

    def is_enough(chosen: Array) -> bool:
        return bool((chosen.sum() if clusters is None else len(np.unique(clusters[chosen]))) >= FEWEST_UNITS)

    units = "rows" if clusters is None else "clusters"
    if not is_enough(np.ones(len(observed), bool)):
        return f"has fewer than {FEWEST_UNITS} {units}"
    if not any(is_enough(values != 0) and is_enough(values != 1) for values in np.atleast_2d(observed.T)):
        return f"has fewer than {FEWEST_UNITS} {units} with an event, or fewer than {FEWEST_UNITS} without one"
    return None
