"""The first step of every call that takes a model: open the table, assign the roles, and bind the models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from pdprof._engines.choose import ENGINES
from pdprof._errors import LeftOutWarning, check_choice, check_count, listing, warn
from pdprof._inputs.frame import Label, as_labels, is_label, names_as_text
from pdprof._inputs.roles import Roles
from pdprof._models.model import BoundModel
from pdprof._models.registry import is_model
from pdprof._partitions import Table, lists_targets, narrowed, open_table
from pdprof._run.binding import bind_together, check_comparable
from pdprof._run.recorded_columns import (
    readings_of,
    warn_of_rows_beyond_fit,
    warn_of_unseen_levels,
    with_missing_codes_as_gaps,
)
from pdprof._run.recorded_roles import with_recorded_roles
from pdprof._run.target import check_target
from pdprof._types import Columns, Output
from pdprof._uncertainty.fits import Fits
from pdprof._uncertainty.folds import check_not_cv

T = TypeVar("T")


@dataclass(frozen=True)
class CallOptions:
    """The arguments that those calls share."""

    features: Columns | None = None
    categorical: Columns | None = None
    output: Output = None
    scale: str | None = "response"  # None is the link, where every model has one
    sample: int | None = None
    seed: int = 0
    engine: str = "auto"
    progress: bool | None = None

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, ENGINES)
        check_count("seed", self.seed, least=0)
        if self.sample is not None:
            check_count("sample", self.sample)


@dataclass(frozen=True)
class BoundInputs:
    """A call's table and models, and all else that can be known before a row is read."""

    table: Table
    options: CallOptions
    predictors: list[BoundModel | None]  # None where the predictions were given as values, in the role `pred`
    names: list[Label]  # of the predictors
    is_dict: bool
    categorical: list[Label]
    labels: list[Label] = field(default_factory=list)  # the variables that the call moves
    is_every_input: bool = False  # `var` was None
    is_one_variable: bool = False  # `var` was a label, and no list

    @classmethod
    def open(
        cls,
        data: object,
        model: object,
        roles: Roles[object],
        options: CallOptions,
        *,
        takes_values: bool = False,
        averages: bool = True,
    ) -> Self:
        """With `takes_values`, a model may also be its predictions: a column's name, an array or a Series.

        A call that `averages` over the rows takes the weights and clusters of a fit for its own, unless it has some.
        """
        if lists_targets(data, roles.target):
            raise TypeError(
                f"target={roles.target!r} lists columns, and this call takes one target. Make a call for each, with "
                "output= to pick the model's output for it. Only r2 and score take a list."
            )
        given = _by_name(model, takes_values)
        are_values = [takes_values and not _is_model(entry) for entry in given.values()]
        if takes_values:
            values = [entry if is_values else None for entry, is_values in zip(given.values(), are_values, strict=True)]
            roles = replace(roles, pred=tuple(values))
        table = open_table(data, roles, options.progress)

        models = [entry for entry, is_values in zip(given.values(), are_values, strict=True) if not is_values]
        if options.output is not None and not models:
            raise ValueError(
                "output= chooses among a model's outputs, and pred holds no model. Leave it out. If pred is the "
                f"probability of that class, say so with target=df[...] == {options.output!r}."
            )
        bound = bind_together(models, table, options.features, options.scale, options.output)
        # Predictions that are scored must be on the scale of the target.
        bound = [replace(model, may_ask_for_link=not takes_values) for model in bound]
        in_turn = iter(bound)
        predictors = [None if is_values else next(in_turn) for is_values in are_values]
        by_name = dict(zip(given, predictors, strict=True))
        if averages:
            table = with_recorded_roles(table, bound)
        check_comparable(by_name, table)

        is_dict = isinstance(model, Mapping)
        warn_of_unseen_levels(table, {name: entry for name, entry in by_name.items() if entry}, by_name=is_dict)
        if not takes_values:  # a score shows for itself how well a model extrapolates
            warn_of_rows_beyond_fit(table, bound)
        recorded = [label for label, reading in readings_of(bound).items() if reading.is_category]
        categorical = list(dict.fromkeys([*_declared_categorical(options.categorical, table), *recorded]))
        if takes_values:  # a call that moves columns does this in `with_variables`, and `refit` keeps the codes
            table = with_missing_codes_as_gaps(table, bound)
        return cls(table, options, predictors, list(given), is_dict, categorical)

    def with_variables(self, var: Columns | None, also_read: Iterable[Label] = ()) -> Self:
        """For a call that moves the columns `var`, by default all inputs. It then reads only the columns named."""
        check_target(self.table, self.models)
        labels = as_labels(self.inputs if var is None else var, self.table.frame, "var")
        names_as_text(labels, "variables")
        if var is not None:
            self._warn_of_ignored(labels)
        table = narrowed(self.table, [*dict.fromkeys([*self.columns, *labels]), *also_read], self.inputs)
        return replace(
            self,
            table=with_missing_codes_as_gaps(table, self.models),
            labels=labels,
            is_every_input=var is None,
            is_one_variable=var is not None and is_label(var, self.table.frame),
        )

    def _warn_of_ignored(self, labels: list[Label]) -> None:
        named = [(name, model) for name, model in zip(self.names, self.predictors, strict=True) if model]
        for name, model in named:
            taken = set(model.columns)
            if ignored := [label for label in labels if label not in taken]:
                subject = f"The model {name!r}" if self.is_dict else "The model"
                warn(f"{subject} does not take {listing(ignored)} as input, so its predictions cannot respond to it.")

    def in_memory(self, most: int) -> Self:
        """With all rows of a pandas frame, or a sample of a Dask frame's: `options.sample`, by default `most`."""
        size = self.options.sample or most
        table = self.table.at_most(size, self.options.seed)
        if table is self.table:
            return self
        if table.sampled_from is not None:
            warn(
                f"This works from a sample of {size:,} of the Dask frame's {table.sampled_from:,} rows "
                f"(seed={self.options.seed}). Set its size with sample=.",
                LeftOutWarning,
            )
        return replace(self, table=table, options=replace(self.options, sample=size))

    def for_versus(self, versus: str | None) -> Self:
        """Groups are compared with the first that has rows, so a map's masked ones are left out."""
        return replace(self, table=replace(self.table, keeps_masked=versus != "group"))

    def only(self, index: int) -> Self:
        """With one of the models, as if it had been given alone."""
        return replace(self, predictors=[self.predictors[index]], names=[self.names[index]], is_dict=False)

    @property
    def models(self) -> list[BoundModel]:
        return [model for model in self.predictors if model is not None]

    @property
    def model_names(self) -> list[Label] | None:
        """None for a single model."""
        return self.names if self.is_dict else None

    @property
    def inputs(self) -> list[Label]:
        return list(dict.fromkeys([*(label for model in self.models for label in model.inputs), *self.labels]))

    @property
    def columns(self) -> list[Label]:
        return list(dict.fromkeys([*(label for model in self.models for label in model.columns), *self.labels]))

    def per_variable(self, setting: T | Mapping[Label, T], argument: str) -> dict[Label, T | None]:
        """A dict may name other columns too, so that one dict can serve several calls."""
        if not isinstance(setting, Mapping):
            return dict.fromkeys(self.labels, setting)
        if setting:
            as_labels(list(setting), self.table.frame, argument)
        return {label: setting.get(label) for label in self.labels}


def _by_name(model: object, takes_values: bool) -> dict[Label, object]:
    check_not_cv(model)
    given = dict(model) if isinstance(model, Mapping) else {model if np.isscalar(model) else "prediction": model}
    if takes_values and (not given or any(entry is None for entry in given.values())):
        raise ValueError("pred is empty. Pass predictions, a column's name, a model, or a dict of those.")
    if not given:
        raise ValueError("model is an empty dict. Put at least one fitted model in it.")
    return given


def _is_model(given: object) -> bool:
    # A Series with a row labelled "predict" has that attribute too.
    return not isinstance(given, pd.Series | pd.DataFrame) and (isinstance(given, Fits) or is_model(given))


def _declared_categorical(categorical: Columns | None, table: Table) -> list[Label]:
    if categorical is None or (isinstance(categorical, list | tuple | set) and not categorical):
        return []
    return as_labels(categorical, table.frame, "categorical")
