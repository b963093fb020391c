"""Two engines as one, where a shortcut serves only some of the sweeps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pdprof._engines.base import Batch, Engine, Sweep
from pdprof._stats.arrays import Array
from pdprof._stats.grouping import Grouping
from pdprof._stats.means import Means


@dataclass(frozen=True, kw_only=True)
class SplitEngine(Engine):
    name: str
    engines: tuple[Engine, Engine]  # the shortcut, and the one for the rest
    places: list[tuple[int, int]]  # by sweep: its engine, and its position there

    @classmethod
    def of(cls, sweeps: list[Sweep], is_rest: list[bool], engines: tuple[Engine, Engine], reason: str) -> Self:
        before = np.cumsum(is_rest) - is_rest
        places = [(1, int(before[i])) if rest else (0, i - int(before[i])) for i, rest in enumerate(is_rest)]
        return cls(engines[0].model, sweeps, reason, name=engines[0].name, engines=engines, places=places)

    def load(self, frame: pd.DataFrame) -> Batch:
        return _SplitBatch(self, frame)

    def chunk_rows(self, points_per_row: int) -> int:
        return min(engine.chunk_rows(points_per_row) for engine in self.engines)


class _SplitBatch(Batch):
    def __init__(self, engine: SplitEngine, frame: pd.DataFrame) -> None:
        super().__init__(engine, frame)
        self.batches = [one.load(frame) for one in engine.engines]
        self.places = [(self.batches[which], position) for which, position in engine.places]

    @cached_property
    def own(self) -> Array:
        return self.batches[0].own

    def at(self, sweep: int, rows: Array, points: Array) -> Array:
        batch, position = self.places[sweep]
        return batch.at(position, rows, points)

    def dense(self, sweep: int) -> Array:
        batch, position = self.places[sweep]
        return batch.dense(position)

    def shortcut_means(self, sweep: int | None, weights: Array, groups: Grouping) -> Means | None:
        batch, position = (self.batches[0], None) if sweep is None else self.places[sweep]
        return batch.shortcut_means(position, weights, groups)
