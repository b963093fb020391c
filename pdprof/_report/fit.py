"""The parts of a report that need observed values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._errors import warn
from pdprof._explain.permutation import permutation_importance
from pdprof._inputs.frame import Label
from pdprof._models.adapter import NoProbabilitiesError
from pdprof._report.privacy import LEAST_ROWS
from pdprof._scores.calibration import calibration
from pdprof._scores.validate import validate

CONFIDENCE = 0.95
_SHUFFLES = 3
_FALSE_ALARMS = 0.01  # the chance that a calibrated model misses any of its strict intervals
_ROUNDING = 1e-9
_RATIO = "actual_over_expected"

T = TypeVar("T")


@dataclass(frozen=True)
class Scoring:
    """What the scoring calls are given."""

    data: Any
    models: dict[Label, object]
    target: Any
    by: Any
    shared: dict[str, Any]  # the options that all of them take
    loss: Any
    cluster: Any
    variables: list[Label]
    sample: int | None
    has_classes: bool


class Totals(NamedTuple):
    """Actual against expected: over it, or less it where the target has both signs, so that a ratio means nothing."""

    table: pd.DataFrame  # by any group, and then model, with the columns of `validate`
    is_ratio: bool

    @property
    def name(self) -> str:
        return "actual over expected" if self.is_ratio else "actual less expected"

    @property
    def misses(self) -> pd.DataFrame:
        equal = float(self.is_ratio)
        return self.table[(self.table["lower"] > equal + _ROUNDING) | (self.table["upper"] < equal - _ROUNDING)]


@dataclass(frozen=True)
class Fit:
    validation: pd.DataFrame | None = None
    comparison: pd.DataFrame | None = None
    by_group: pd.DataFrame | None = None
    calibration: xr.Dataset | None = None
    strict_calibration: xr.Dataset | None = None  # whose intervals hold in all of a model's bins at once
    totals: Totals | None = None
    totals_by_group: Totals | None = None
    importance: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)


def assess(scoring: Scoring) -> Fit:
    """A part that these data cannot give is left out with its reason, so that the rest of the page is still made."""
    notes: list[str] = []
    failures: list[str] = []
    given, shared = (scoring.data, scoring.models, scoring.target), scoring.shared

    def attempt(part: str, call: Callable[[], T]) -> T | None:
        try:
            return call()
        except NoProbabilitiesError:
            notes.append("The model gives no probabilities, so its fit is not shown.")
        except ValueError as error:
            notes.append(f"{part} is not shown. {error}")
            failures.append(notes[-1])
        return None

    def validated(loss: Any, **options: Any) -> pd.DataFrame:
        return validate(
            scoring.data,
            scoring.models,
            scoring.target,
            loss=loss,
            cluster=scoring.cluster,
            ci=CONFIDENCE,
            **options,
            **shared,
        )

    loss = scoring.loss
    overall = attempt("The fit", lambda: validated(loss))
    if overall is None and loss == "auto":
        fallback = "brier" if scoring.has_classes else "squared"
        reason = notes.pop().removeprefix("The fit is not shown. ")
        failures.clear()
        overall, loss = attempt("The fit", lambda: validated(fallback)), fallback
        if overall is not None:
            notes.append(f"The {fallback} loss stands in for the usual one, which cannot be used. {reason}")
    if overall is None:
        for failure in failures:
            warn(failure)
        return Fit(notes=notes)
    several, is_grouped = len(scoring.models) > 1, scoring.by is not None
    metrics = overall.index.unique("metric")
    has_totals, is_signed = _RATIO in metrics, _RATIO in metrics and "gini" not in metrics
    comparison = attempt("The comparison", lambda: validated(loss, versus="model")) if several else None
    by_group = attempt("The fit by group", lambda: validated(loss, by=scoring.by)) if is_grouped else None
    binned = None if "coverage" in metrics else attempt("Calibration", lambda: _calibrated(scoring, CONFIDENCE))

    def totals(table: pd.DataFrame | None, by: object) -> Totals | None:
        if table is None or not has_totals:
            return None
        return _differences(scoring, by) if is_signed else Totals(pd.DataFrame(table.xs(_RATIO, level="metric")), True)

    def shown(table: pd.DataFrame | None) -> pd.DataFrame | None:
        return table.drop(_RATIO, level="metric") if table is not None and is_signed else table

    return Fit(
        validation=shown(overall),
        comparison=shown(comparison),
        by_group=shown(by_group),
        calibration=binned,
        strict_calibration=binned and _calibrated(scoring, 1 - _FALSE_ALARMS / binned["n"].isel(model=0).size),
        totals=totals(overall, None),
        totals_by_group=totals(by_group, scoring.by),
        importance=attempt(
            "The loss from shuffling",
            lambda: permutation_importance(
                *given, scoring.variables, loss=loss, repeats=_SHUFFLES, sample=scoring.sample, **shared
            ),
        ),
        notes=notes,
    )


def _calibrated(scoring: Scoring, level: float, **options: Any) -> xr.Dataset:
    options |= {"ci": level, "cluster": scoring.cluster, "min_rows": LEAST_ROWS}
    found = calibration(scoring.data, scoring.models, scoring.target, **options, **scoring.shared)
    return found.where(found["n"] >= LEAST_ROWS)


def _differences(scoring: Scoring, by: object) -> Totals:
    found = _calibrated(scoring, CONFIDENCE, bins=1, by=by).isel(bin=0)
    ends = {"estimate": "actual", "lower": "actual_lower", "upper": "actual_upper"}
    gaps = {name: (found[end] - found["expected"]).transpose(..., "model").values for name, end in ends.items()}
    noise = _ROUNDING * abs(found["expected"]).transpose(..., "model").values
    models = pd.Index(scoring.models, tupleize_cols=False)
    index = models if by is None else pd.MultiIndex.from_product([found["group"].values, models])
    columns = {name: np.where(abs(gap) <= noise, 0, gap).ravel() for name, gap in gaps.items()}
    return Totals(pd.DataFrame(columns, index), is_ratio=False)
