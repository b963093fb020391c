"""Pick the engine for a job, and hold any shortcut against the model's own predictions."""

import importlib.util
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from pdprof._engines.base import Engine, Sweep, Unsupported
from pdprof._engines.columnwise import Columnwise
from pdprof._engines.pipeline import PipelineEngine
from pdprof._engines.predict import PredictEngine
from pdprof._engines.probe import check_shortcut
from pdprof._engines.trees.forest import Forest
from pdprof._engines.trees.readers import reader_for
from pdprof._errors import install_hint
from pdprof._models.model import Model

ENGINES = ("auto", "predict", "trees")

# Below these, plain prediction is over before numba has loaded, or a shortcut has been checked.
_LEAST_TREE_VISITS = 30_000_000
_LEAST_PREDICTIONS = 20_000
_TREES_IN_A_CALL = 20  # building a row for the model costs about as much as this many trees


@dataclass
class EngineChooser:
    """`predictions` is how many rows plain prediction would take for the whole job."""

    model: Model
    asked: str
    probe: pd.DataFrame
    predictions: int

    def engine(self, sweeps: list[Sweep], means_only: bool = False) -> Engine:
        """The sweeps must not share a column. `means_only` promises that no single curve is needed."""
        reason = ""
        if self.asked != "predict":
            try:
                return self._trees(sweeps, means_only)
            except Exception as error:
                # Readers depend on libraries' inner layouts; whatever stops one, plain prediction is right.
                reason = str(error) if isinstance(error, Unsupported) else f"{type(error).__name__}: {error}"
                if self.asked == "trees":
                    raise ValueError(f'engine="trees" cannot serve: {reason}. Use engine="auto".') from error
        engine = self._plain(sweeps)
        engine.reason = reason
        return engine

    @cached_property
    def _columnwise(self) -> Columnwise:
        return Columnwise.of(self.model)

    @cached_property
    def _forest(self) -> Forest:
        parts = self._columnwise
        read = reader_for(parts.final)
        if parts.rest:
            raise Unsupported(f"the Pipeline's {type(parts.rest[0]).__name__} is not known to work column by column")
        if importlib.util.find_spec("numba") is None:
            raise Unsupported(f"numba is not installed. {install_hint('fast')[:-1]}")
        self._check_worthwhile(self.predictions >= _LEAST_PREDICTIONS)
        return read(parts.final)

    def _check_worthwhile(self, is_large: bool) -> None:
        if self.asked == "auto" and not is_large:
            raise Unsupported("the job is too small to repay loading compiled code")

    def _trees(self, sweeps: list[Sweep], means_only: bool) -> Engine:
        forest = self._forest
        self._check_worthwhile(self.predictions * (len(forest.roots) + _TREES_IN_A_CALL) >= _LEAST_TREE_VISITS)
        from pdprof._engines.trees.engine import TreeEngine

        engine = TreeEngine.build(self._columnwise, forest, sweeps, self.probe, means_only)
        check_shortcut(engine, self.probe, forest.tolerance)
        return engine

    def _plain(self, sweeps: list[Sweep]) -> Engine:
        if self.predictions < _LEAST_PREDICTIONS or not hasattr(self.model.adapter, "head"):
            return PredictEngine(self.model, sweeps)
        try:
            engine = PipelineEngine.build(self._columnwise, sweeps, self.probe)
            check_shortcut(engine, self.probe, 1e-6)
        except Exception:
            # If the fault is the model's own, plain prediction meets it again and reports it.
            return PredictEngine(self.model, sweeps)
        return engine
