"""The last step before the work: probe the models, which settles all that a call's tasks need to know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from pdprof._engines.base import Engine, Sweep
from pdprof._engines.capability import Capability
from pdprof._engines.choose import EngineChooser
from pdprof._engines.probe import probe_model
from pdprof._errors import listing
from pdprof._inputs.frame import Label
from pdprof._limits import check_result_size
from pdprof._models.model import BoundModel, Predictor
from pdprof._models.outputs import Outputs, as_offered, plainest
from pdprof._partitions import Table
from pdprof._run.bound_inputs import BoundInputs
from pdprof._run.data_summary import DataSummary
from pdprof._run.engines import choosers_for, engine_settings


class ResultSize(NamedTuple):
    values: int  # in the result, for each model and output
    remedy: str


@dataclass(frozen=True)
class Context:
    bound: BoundInputs
    summary: DataSummary
    models: list[Predictor]
    outputs: Outputs  # which all the models share

    @classmethod
    def of(cls, bound: BoundInputs, summary: DataSummary, size: ResultSize, sweeps: list[Sweep] | None = None) -> Self:
        """The models are tried on `sweeps`, by default the grids. Too large a result is refused before that."""
        check_result_size(size.values * len(bound.models) * _least_outputs(bound.models[0]), size.remedy)
        sweeps = [grid.sweep() for grid in summary.grids] if sweeps is None else sweeps
        models = [probe_model(model, summary.probe, sweeps) for model in bound.models]
        outputs = _shared_outputs([model.outputs for model in models])
        check_result_size(size.values * len(models) * len(outputs.picked), size.remedy)
        return cls(bound, summary, models, outputs)

    @property
    def table(self) -> Table:
        return self.summary.results.table

    @property
    def averaged_rows(self) -> int:
        return min(self.summary.length, self.bound.options.sample or self.summary.length)

    def choosers(self, predictions: int) -> list[EngineChooser]:
        """One for each model. `predictions` is how many rows plain prediction would take for the whole call."""
        return self._choosers(self.models, predictions)

    def engines(
        self, models: list[Predictor], sweeps: list[Sweep], predictions: int, means_only: bool = False
    ) -> list[Engine]:
        """For a model and its refits. `predictions` is for each of them."""
        return [chooser.engine(sweeps, means_only) for chooser in self._choosers(models, predictions)]

    def _choosers(self, models: list[Predictor], predictions: int) -> list[EngineChooser]:
        asked, probe = self.bound.options.engine, self.summary.probe
        return choosers_for(models, asked=asked, probe=probe, predictions=predictions, rows=self.averaged_rows)

    def settings(self, engines: Sequence[Capability]) -> dict[str, object]:
        """What a result records of how it was made."""
        table, options = self.table, self.bound.options
        settings: dict[str, object] = {
            **engine_settings(engines),
            "scale": self.models[0].scale,
            "sample": options.sample,
            "seed": int(options.seed),
        }
        return settings | role_settings(table)


def role_settings(table: Table) -> dict[str, object]:
    """The column of each role that the call has, or "given" for values."""
    named = table.user_named
    settings: dict[str, object] = {}
    for role in ("weights", "exposure", "target", "cluster"):
        if getattr(table.roles, role) is not None:
            settings[role] = _source(getattr(named, role))
    sources = [_source(label) for label in named.by]
    if sources:
        settings["by"] = sources[0] if len(sources) == 1 else ", ".join(map(str, sources))
    return settings


def _source(label: Label) -> Label:
    return "given" if label is None else label


def _least_outputs(model: BoundModel) -> int:
    classes = len(model.classes or [])
    return classes if classes > 2 and model.output is None else 1


def _shared_outputs(outputs: list[Outputs]) -> Outputs:
    named = [chosen.labels for chosen in outputs if chosen.labels is not None]
    labels = plainest(named) if named else None
    are_alike = all([as_offered(label, own) for label in labels or []] == own for own in named)
    if not are_alike or len({len(chosen.picked) for chosen in outputs}) > 1:
        described = "; ".join(listing(chosen.labels) if chosen.labels else "one number" for chosen in outputs)
        raise ValueError(f"The models' outputs differ ({described}). Choose one that they share with output=.")
    return next(chosen for chosen in outputs if chosen.labels == labels)
