"""What a report found, as tables, Datasets, text and numbers. The page and its tables are made from these alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from pdprof._inputs.frame import Label
from pdprof._result.rules import Rule

CONFIDENCE = 0.95
LEAST_ROWS = 5  # behind anything that is shown
ROUNDING = 1e-9
MUCH_EXTRAPOLATION = 0.25


@dataclass(frozen=True)
class ModelFindings:
    name: Label
    description: str  # such as "Ridge, in 5 folds"
    is_out_of_fold: bool
    diagnosis: pd.DataFrame
    directions: dict[Label, str | None]  # `monotone`, for the inputs that have an order and a curve that is not flat
    pools_outputs: bool  # whether the diagnosis is of several outputs together

    @cached_property
    def by_input(self) -> dict[Label, dict[Any, Any]]:
        """The rows of the diagnosis."""
        return self.diagnosis.to_dict("index")

    @property
    def verdicts(self) -> pd.Series:
        return self.diagnosis["verdict"]

    @property
    def importance(self) -> pd.Series:
        """Each input's, in the response's units where the model has those."""
        return self.diagnosis["response_importance"].fillna(self.diagnosis["importance"])


@dataclass(frozen=True)
class GroupFindings:
    summary: pd.DataFrame  # by group and model: n, actual, expected, and any auc or gini
    validation: pd.DataFrame | None
    totals: xr.Dataset | None  # a calibration of one bin, whose intervals hold in all groups at once


@dataclass(frozen=True)
class SpotFindings:
    table: pd.DataFrame  # of `weak_spots`, by model
    rules: list[Rule]  # for each of its rows
    searched_inputs: int
    along: list[xr.Dataset]  # calibrations along the inputs that the rules use

    def inputs_of(self, model: Label) -> set[Label]:
        """Those along which this model has a spot."""
        own = self.table[self.table.index.get_level_values("prediction") == model]
        return {label for variables in own["variables"] for label in variables}


@dataclass(frozen=True)
class FitFindings:
    why_missing: str | None = None  # a sentence, if nothing is scored
    scored_rows: int = 0
    events: int | None = None  # the scored rows that have the outcome, if it is one of yes or no
    validation: pd.DataFrame | None = None
    has_stand_in_loss: bool = False
    comparison: pd.DataFrame | None = None
    calibration: xr.Dataset | None = None
    strict_calibration: xr.Dataset | None = None  # whose intervals hold in all of a model's bins at once
    totals: xr.Dataset | None = None  # a calibration of one bin
    groups: GroupFindings | None = None
    spots: SpotFindings | None = None
    importance: pd.DataFrame | None = None

    @property
    def is_of_quantile(self) -> bool:
        return self.validation is not None and "coverage" in self.validation.index.unique("metric")


@dataclass(frozen=True)
class Relativities:
    ratios: pd.DataFrame  # of `effects`
    sizes: dict[Label, pd.DataFrame]  # for inputs with levels: n and any exposure, by the level as text


@dataclass(frozen=True)
class DataCautions:
    """What a reader should know of the data and the models. Columns and models are named, and never a value."""

    unseen_levels: list[Label]
    numbers_as_text: list[Label]
    split_clusters: list[Label]  # models
    ignored_clusters: list[Label]  # models
    warnings: int  # how many the author got


@dataclass(frozen=True)
class Withheld:
    """What has too few rows to be shown."""

    inputs: list[Label]  # which are not examined
    curves: list[Label]
    levels: list[Label]  # the inputs that lose some
    rows: int  # that are left out of the curves
    has_classes: bool


class RegionalProfile(NamedTuple):
    model: Label
    variable: Label
    curves: xr.Dataset


@dataclass(frozen=True)
class ReportSettings:
    rows: int
    averaged_rows: int
    is_all_sampled: bool  # as for a Dask frame
    roles: dict[str, list[Label]]  # the columns of each role that the call has; None stands for values
    seed: int
    tolerance: float | None
    versions: dict[str, str | None]  # by library


@dataclass(frozen=True)
class Findings:
    settings: ReportSettings
    models: list[ModelFindings]
    is_dict: bool
    classes: list[Label] | None  # those whose probabilities are shown
    ranked: list[Label]  # the inputs that were examined, most important first
    unexamined: list[Label]  # those that `var` leaves out
    fit: FitFindings
    effects: pd.DataFrame | None
    effects_by_group: pd.DataFrame | None
    relativities: Relativities | None
    profiles: list[xr.Dataset]
    regions: list[RegionalProfile]
    interactions: xr.Dataset | None
    correlations: pd.DataFrame | None
    cautions: DataCautions
    withheld: Withheld

    @property
    def names(self) -> list[Label]:
        return [model.name for model in self.models]

    def by_model(self, label: Label, column: str) -> dict[Label, Any]:
        """One cell of the diagnosis, for each model that has this input."""
        return {model.name: model.by_input[label][column] for model in self.models if label in model.by_input}

    def having(self, verdict: str) -> list[Label]:
        """The inputs of which it is true for any of the models."""
        return [label for label in self.ranked if verdict in self.by_model(label, "verdict").values()]


def influential(labels: Iterable[Label], models: list[ModelFindings]) -> list[Label]:
    """The inputs that are not negligible in every model."""
    moving = {label for model in models for label, row in model.by_input.items() if row["verdict"] != "negligible"}
    return [label for label in labels if label in moving]
