"""The first step of a call that moves variables: open the table, assign the roles, and bind the models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

from pdprof._engines.choose import ENGINES
from pdprof._errors import check_choice, check_count, listing, warn
from pdprof._inputs.frame import Label, as_labels, is_label, names_as_text
from pdprof._inputs.roles import Roles
from pdprof._models.fits import check_not_cv
from pdprof._models.model import BoundModel
from pdprof._partitions import Table, narrowed, open_table
from pdprof._run.binding import bind_together, check_comparable
from pdprof._run.target import check_target
from pdprof._types import Columns, Output

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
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
class Setup:
    """All that can be known before a row is read."""

    table: Table
    options: Options
    models: list[BoundModel]
    model_names: list[Label] | None  # None for a single model
    labels: list[Label]  # the variables
    is_every_input: bool  # `var` was None
    is_one_variable: bool  # `var` was a label, and no list
    categorical: list[Label]

    @classmethod
    def of(cls, data: object, model: object, var: Columns | None, roles: Roles[object], options: Options) -> Self:
        check_not_cv(model)
        table = open_table(data, roles, options.progress)
        models = _bind(list(model.values()) if isinstance(model, Mapping) else [model], table, options)
        if isinstance(model, Mapping):
            check_comparable(dict(zip(model, models, strict=True)), table)
        check_target(table, models)
        inputs = [label for one in models for label in one.inputs]
        labels = as_labels(inputs if var is None else var, table.schema, "var")
        names_as_text(labels, "variables")
        taken = dict.fromkeys(label for one in models for label in one.columns)
        ignored = [label for label in labels if label not in taken]
        if ignored:
            warn(f"The model does not take {listing(ignored)} as input, so its predictions cannot respond to it.")
        return cls(
            table=narrowed(table, [*taken, *ignored], inputs),
            options=options,
            models=models,
            model_names=list(model) if isinstance(model, Mapping) else None,
            labels=labels,
            is_every_input=var is None,
            is_one_variable=var is not None and is_label(var, table.schema),
            categorical=declared_categorical(options.categorical, table),
        )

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
            as_labels(list(setting), self.table.schema, argument)
        return {label: setting.get(label) for label in self.labels}


def _bind(models: list[object], table: Table, options: Options) -> list[BoundModel]:
    if not models:
        raise ValueError("model is an empty dict. Put at least one fitted model in it.")
    return bind_together(models, table, options.features, options.scale, options.output)


def declared_categorical(categorical: Columns | None, table: Table) -> list[Label]:
    if categorical is None or (isinstance(categorical, list | tuple | set) and not categorical):
        return []
    return as_labels(categorical, table.schema, "categorical")
