"""Pick the engine for a job."""

from dataclasses import dataclass

import pandas as pd

from pdprof._engines.base import Engine, Sweep
from pdprof._engines.predict import PredictEngine
from pdprof._inputs.models.model import Model

ENGINES = ("auto", "predict", "trees")


@dataclass
class EngineChooser:
    model: Model
    asked: str
    probe: pd.DataFrame
    predictions: int

    def engine(self, sweeps: list[Sweep], means_only: bool = False) -> Engine:
        return PredictEngine(self.model, sweeps)
