"""The parts of a report that need observed values. All scores share one prediction of the rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._errors import warn
from pdprof._explain.permutation import run_permutation
from pdprof._inputs.frame import Label
from pdprof._report.findings import CONFIDENCE, LEAST_ROWS, FitFindings, GroupFindings
from pdprof._report.privacy import full_bins, with_groups_pooled
from pdprof._report.scored import ScoredRows, unfit_values
from pdprof._report.spots import find_spots
from pdprof._report.views import ungrouped
from pdprof._run.bound_inputs import BoundInputs
from pdprof._scores.calibration import run_calibration
from pdprof._scores.predictions import Predictions
from pdprof._scores.validate import run_validate
from pdprof._types import LossName

_SHUFFLES = 3
_FALSE_ALARMS = 0.01  # the chance that a calibrated model misses any of its strict intervals
_RATIO = "actual_over_expected"

T = TypeVar("T")


def assess_fit(scored: ScoredRows, shown: BoundInputs, loss: LossName, variables: list[Label]) -> FitFindings:
    """The scores, for the outputs of `shown`. A part that these data cannot give is None, and warns."""
    if scored.values is None:
        return FitFindings(why_missing=scored.why_missing)
    overall = scored.values.on(ungrouped(scored.values.bound).table)
    try:
        validation, has_stand_in = _validation(overall, loss)
    except ValueError as error:
        return FitFindings(why_missing=unfit_values(error))

    loss, rows = validation.attrs["loss"], overall.table.rows
    shuffle = partial(run_permutation, replace(overall, computed=None), var=variables, loss=loss, repeats=_SHUFFLES)
    fit = FitFindings(
        scored_rows=int(rows.is_first_copy.sum()),
        events=_events(overall) if "auc" in validation.index.unique("metric") else None,
        validation=_meaningful(validation),
        has_stand_in_loss=has_stand_in,
        importance=_attempt("The loss from shuffling", shuffle),
    )
    if len(shown.models) > 1:
        compare = partial(run_validate, overall, loss=loss, ci=CONFIDENCE, versus="model")
        fit = replace(fit, comparison=_meaningful(_attempt("The comparison", compare)))
    grouped = scored.values.on(with_groups_pooled(scored.values.bound).table)
    if grouped.table.roles.by:
        fit = replace(fit, groups=_groups(grouped, shown, loss, are_means=not fit.is_of_quantile))
    if fit.is_of_quantile:  # which is not meant to match the mean
        return fit

    named = _of_classes_shown(overall, shown)
    calibration = _attempt("Calibration", lambda: _calibration(named, CONFIDENCE))
    if calibration is None:
        return fit
    return replace(
        fit,
        calibration=calibration,
        strict_calibration=_calibration(named, 1 - _FALSE_ALARMS / calibration["n"].isel(model=0).size),
        totals=_calibration(named, CONFIDENCE, bins=1),
        spots=_attempt("The search for weak spots", lambda: find_spots(named, variables)),
    )


def _attempt(part: str, compute: Callable[[], T]) -> T | None:
    """The result; or None, so that the page is still made. The reason may quote the data, so it is a warning."""
    try:
        return compute()
    except ValueError as error:
        warn(f"{part} is not shown. {error}")
        return None


def _events(predictions: Predictions) -> int | None:
    """How many rows have the outcome; None if too few have it, or lack it."""
    rows = predictions.table.rows
    is_event = predictions.read(rows).observed[0].value == 1
    events = rows.count(is_event)
    return events if min(events, rows.count(~is_event)) >= LEAST_ROWS else None


def _validation(predictions: Predictions, loss: LossName) -> tuple[pd.DataFrame, bool]:
    """The overall scores, and whether a loss that takes any values had to stand in for the models' own."""
    try:
        return run_validate(predictions, loss=loss, ci=CONFIDENCE), False
    except ValueError:
        if loss != "auto":
            raise
        return run_validate(predictions, loss="brier" if predictions.classes else "squared", ci=CONFIDENCE), True


def _meaningful(scores: pd.DataFrame | None) -> pd.DataFrame | None:
    """The scores without actual over expected if the target has negative values, as it has where there is no Gini."""
    if scores is None or "gini" in scores.index.unique("metric"):
        return scores
    return scores[scores.index.get_level_values("metric") != _RATIO]


def _of_classes_shown(values: Predictions, shown: BoundInputs) -> Predictions:
    """Without the probabilities of rare classes, which a loss needs but a result by class would name."""
    narrowed = replace(values, bound=replace(values.bound, predictors=shown.predictors))
    every, kept = values.shown_classes or [], narrowed.shown_classes or []
    if kept == every or values.computed is None:
        return values
    return replace(narrowed, computed=[[outputs[every.index(label)] for label in kept] for outputs in values.computed])


def _calibration(predictions: Predictions, ci: float, bins: int = 10) -> xr.Dataset:
    return full_bins(run_calibration(predictions, bins=bins, ci=ci, min_rows=LEAST_ROWS))


def _groups(grouped: Predictions, shown: BoundInputs, loss: LossName, are_means: bool) -> GroupFindings:
    validation = _meaningful(_attempt("The fit by group", lambda: run_validate(grouped, loss=loss, ci=CONFIDENCE)))
    summary = _group_means(grouped)
    if validation is not None:
        for metric in validation.index.unique("metric").intersection(["gini", "auc"]):
            summary[metric] = validation["estimate"].xs(metric, level="metric").to_numpy()
    if not are_means:
        return GroupFindings(summary, validation, totals=None)
    named = _of_classes_shown(grouped, shown)
    tests = len(summary.index.unique("group")) * len(named.shown_classes or [None])
    totals = _attempt("The check of the groups", lambda: _calibration(named, 1 - (1 - CONFIDENCE) / tests, bins=1))
    return GroupFindings(summary, validation, totals)


def _group_means(grouped: Predictions) -> pd.DataFrame:
    """By group and model: the rows, and for a single output the means of the target and of the predictions."""
    rows = grouped.table.rows
    read, (groups,) = grouped.read(rows), rows.by
    records = []
    for group in groups.cat.remove_unused_categories().cat.categories:
        members = (groups == group).to_numpy()
        mean = partial(np.average, weights=rows.weights[members])
        for name, outputs in zip(grouped.names, read.predicted, strict=True):
            record = {"group": group, "model": name, "n": rows.count(members)}
            if len(outputs) == 1:
                record |= {"actual": mean(read.observed[0].value[members]), "expected": mean(outputs[0].value[members])}
            records.append(record)
    return pd.DataFrame(records).set_index(["group", "model"])
