"""The parts of a report that need observed values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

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


@dataclass(frozen=True)
class Fit:
    validation: pd.DataFrame | None = None
    comparison: pd.DataFrame | None = None
    by_group: pd.DataFrame | None = None
    calibration: xr.Dataset | None = None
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
    return Fit(
        validation=overall,
        comparison=attempt("The comparison", lambda: validated(loss, versus="model")) if several else None,
        by_group=attempt("The fit by group", lambda: validated(loss, by=scoring.by)) if is_grouped else None,
        calibration=None
        if "coverage" in overall.index.unique("metric")
        else attempt("Calibration", lambda: _calibrated(scoring)),
        importance=attempt(
            "The loss from shuffling",
            lambda: permutation_importance(
                *given, scoring.variables, loss=loss, repeats=_SHUFFLES, sample=scoring.sample, **shared
            ),
        ),
        notes=notes,
    )


def _calibrated(scoring: Scoring) -> xr.Dataset:
    found = calibration(scoring.data, scoring.models, scoring.target, min_rows=LEAST_ROWS, **scoring.shared)
    return found.where(found["n"] >= LEAST_ROWS)
