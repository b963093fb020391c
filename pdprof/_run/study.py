"""What every analysis of a model starts from: checked data and models, and a first pass over the rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import pandas as pd

from pdprof._engines.base import Engine, Sweep
from pdprof._engines.choose import ENGINES, EngineChooser
from pdprof._engines.probe import check_row_by_row, probe_positions
from pdprof._errors import check_choice, check_count, listing, warn
from pdprof._inputs.distinct import DistinctRows
from pdprof._inputs.frame import Label, as_labels, is_label, names_as_text, select
from pdprof._inputs.grid import Grid
from pdprof._inputs.levels import Groups, LevelCounts, group_labels
from pdprof._inputs.rows import Rows, check_total_weight, sample_positions
from pdprof._inputs.variable import NoValuesError, Variable
from pdprof._limits import check_result_size
from pdprof._models.model import Model
from pdprof._partitions import Job, Table, narrowed, open_table, stand_in
from pdprof._result.layout import Axis


@dataclass(frozen=True)
class Survey:
    length: int
    probe: pd.DataFrame
    groups: Groups
    grids: list[Grid]
    distinct: Mapping[Any, Callable[[], DistinctRows]]


@dataclass
class Study:
    table: Table
    models: list[Model]
    model_names: list[Any] | None  # None for a single model
    labels: list[Label]  # the variables
    var: Any  # as it was given
    categorical: list[Label]
    sample: int | None
    seed: int
    engine: str

    @classmethod
    def open(
        cls,
        data: Any,
        model: Any,
        var: Any,
        *,
        features: Any,
        categorical: Any,
        output: Any,
        scale: str | None,
        sample: int | None,
        seed: int,
        engine: str,
        progress: bool | None,
        **side: Any,
    ) -> Self:
        check_choice("engine", engine, ENGINES)
        check_count("seed", seed, least=0)
        if sample is not None:
            check_count("sample", sample)
        table = open_table(data, progress, **side)
        if isinstance(model, Mapping) and not model:
            raise ValueError("model is an empty dict. Put at least one fitted model in it.")
        given = list(model.values()) if isinstance(model, Mapping) else [model]
        set_aside = [
            *table.coordinates,
            *(label for role, label in table.side_labels.items() if role == "target"),
        ]
        options = {"features": features, "set_aside": set_aside, "output": output, "threads": table.threads}
        models = [Model.bind(one, table.schema, scale=scale, **options) for one in given]
        if len({one.scale for one in models}) > 1:
            models = [Model.bind(one, table.schema, scale="response", **options) for one in given]
        inputs = [label for one in models for label in one.inputs]
        labels = as_labels(inputs if var is None else var, table.schema, "var")
        names_as_text(labels, "variables")
        ignored = [label for label in labels if not any(label in one.columns for one in models)]
        if ignored:
            warn(f"The model does not take {listing(ignored)} as input, so its predictions cannot respond to it.")
        is_none = categorical is None or (isinstance(categorical, list | tuple | set) and not categorical)
        declared = [] if is_none else as_labels(categorical, table.schema, "categorical")
        names = list(model) if isinstance(model, Mapping) else None
        study = cls(table, models, names, labels, var, declared, sample, int(seed), engine)
        study.table = narrowed(table, study.columns)
        return study

    @property
    def is_one_variable(self) -> bool:
        return self.var is not None and is_label(self.var, self.table.schema)

    @property
    def inputs(self) -> list[Label]:
        return list(dict.fromkeys([*(label for model in self.models for label in model.inputs), *self.labels]))

    @property
    def columns(self) -> list[Label]:
        return list(dict.fromkeys([*(label for model in self.models for label in model.columns), *self.labels]))

    def variables(self, grid: Any) -> list[Variable]:
        grids = self.per_variable(grid, "grid")
        return [Variable.of(self.table.schema, label, label in self.categorical, grids[label]) for label in self.labels]

    def per_variable(self, setting: Any, argument: str) -> dict[Label, Any]:
        """A dict may name other columns too, so that one dict can serve several calls."""
        if not isinstance(setting, Mapping):
            return dict.fromkeys(self.labels, setting)
        if setting:
            as_labels(list(setting), self.table.schema, argument)
        return {label: setting.get(label) for label in self.labels}

    def survey(
        self, variables: list[Variable], spacing: str, distinct: dict[Any, Job], most_intervals: int = 50
    ) -> Survey:
        """The first pass. The jobs in `distinct` each draw a `DistinctRows`."""
        jobs: dict[Any, Job] = {"rows": partial(_survey_rows, self.columns)}
        jobs |= {index: partial(_survey_column, one, self.table.lazy) for index, one in enumerate(variables)}
        results = self.table.reduce_each(jobs | {("distinct", key): job for key, job in distinct.items()})
        found = results["rows"]()
        check_total_weight(found["weight"])
        groups = Groups(group_labels(found["groups"].counts, self.table.side["by"]) if "groups" in found else None)
        grids, empty = [], []
        for index, variable in enumerate(variables):
            dtype = select(self.table.schema.iloc[:0], [variable.label]).dtypes.iloc[0]
            try:
                grids.append(variable.grid(results[index](), dtype, spacing, most_intervals))
            except NoValuesError:
                empty.append(variable.label)
                if self.var is not None or len(empty) == len(variables):
                    raise
        if empty:
            warn(f"{listing(empty)} left out: only missing or infinite values.")
        probe = found["probe"].frame
        probe = self.table.conform(probe.iloc[probe_positions(len(probe))])
        samples = {key: cache(results["distinct", key]) for key in distinct}
        return Survey(found["length"], probe, groups, grids, samples)

    def sampling(self, length: int) -> Job | None:
        """The job that draws the rows to average over, unless that is all of them."""
        if self.sample is None or self.sample >= length:
            return None
        return partial(Rows.at_positions, positions=sample_positions(length, self.sample, self.seed))

    def drawn(self, most_lazy: int) -> Rows:
        """The sampled rows, in memory. A Dask frame is sampled even if `sample` is None, and a warning says so."""
        if self.table.lazy:
            self.sample = self.sample or most_lazy
        found = self.table.reduce(partial(_survey_rows, self.columns))
        check_total_weight(found["weight"])
        sampling = self.sampling(found["length"])
        if self.table.lazy and sampling:
            warn(
                f"This works from a sample of {self.sample:,} of the Dask frame's {found['length']:,} rows "
                f"(seed={self.seed}). Set its size with sample=."
            )
        rows: Rows = self.table.reduce(sampling or partial(Rows.take, rows=slice(None)))
        self._check_sample(rows)
        return rows

    def table_of(self, sample: Rows) -> Table:
        self._check_sample(sample)
        table = Table.of_rows(sample, self.table.progress)
        table.side_labels = self.table.side_labels
        return table

    def _check_sample(self, sample: Rows) -> None:
        if not sample.weights.any():
            raise ValueError(f"The {len(sample)} rows drawn for sample= all have zero weight. Draw more.")

    def check_size(self, values_per_output: int, remedy: str) -> None:
        """Refuse an oversized result; before the model is called, wherever its outputs can be told."""
        model = self.models[0]
        classes = len(model.adapter.classes or []) if model.output is None else 1
        outputs = len(model.outputs.picked) if model.outputs else classes if classes > 2 else 1
        check_result_size(values_per_output * len(self.models) * outputs, remedy)

    def try_models(self, probe: pd.DataFrame, sweeps: list[Sweep]) -> dict[str, Axis]:
        """Call each model once, and return the axes `model` and `output` that this settles."""
        for model in self.models:
            check_row_by_row(model, probe, sweeps)
        outputs = [model.settled for model in self.models]
        named = [one for one in outputs if one.labels is not None]
        if any(one.labels != named[0].labels for one in named) or len({len(one.picked) for one in outputs}) > 1:
            found = "; ".join(listing(one.labels) if one.labels else "one number" for one in outputs)
            raise ValueError(f"The models' outputs differ ({found}). Choose one that they share with output=.")
        output = Axis(named[0].labels, named[0].is_dimension) if named else Axis()
        return {"model": Axis(self.model_names), "output": output}

    def choosers(self, probe: pd.DataFrame, predictions: int) -> list[EngineChooser]:
        """`predictions` is how many rows plain prediction would take for the whole job."""
        return [EngineChooser(model, self.engine, probe, predictions) for model in self.models]

    def settings(self, engines: list[Engine]) -> dict[str, Any]:
        def joined(texts: list[str]) -> str | None:
            return "; ".join(dict.fromkeys(text for text in texts if text)) or None

        named = {role: label for role, label in self.table.side_labels.items() if label != stand_in(role)}
        roles = {role: named.get(role, "given") for role in self.table.side}
        return {
            "engine": joined([engine.name for engine in engines]),
            "engine_reason": joined([engine.reason for engine in engines]),
            "scale": self.models[0].scale,
            "sample": self.sample,
            "seed": self.seed,
            **roles,
        }


def _survey_rows(columns: list[Label], rows: Rows) -> dict[str, Any]:
    probe = Rows(select(rows.frame.iloc[probe_positions(len(rows))], columns))
    found = {"length": len(rows), "weight": rows.weights.sum(), "probe": probe}
    return found | ({"groups": LevelCounts.of(rows.side["by"])} if "by" in rows.side else {})


def _survey_column(variable: Variable, bounded: bool, rows: Rows) -> dict[str, Any]:
    return variable.survey(rows.frame, bounded)
