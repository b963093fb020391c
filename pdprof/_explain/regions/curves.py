"""One variable's individual curves on rows in memory, each value predicted at most once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pdprof._engines.base import Engine, sweep_size
from pdprof._explain.profile.tasks import OwnPredictions
from pdprof._partitions import Table
from pdprof._run.loop import Chunk, Task, run
from pdprof._stats.arrays import Array
from pdprof._stats.grouping import Grouping
from pdprof._stats.means import Means, Spread


@dataclass(frozen=True, eq=False)
class ComputeRowCurves(Task[list[Array], Array]):
    """By (row, point, output)."""

    engine: Engine
    sweep: int = 0

    @property
    def points_per_row(self) -> int:
        return sweep_size(self.engine.sweeps[self.sweep])

    def summarise(self, chunk: Chunk) -> list[Array]:
        return [chunk.batch.dense(self.sweep)]

    def finish(self, summary: list[Array], table: Table) -> Array:
        # Row after row, whatever the engine's layout, so that a row's curves can be flattened without a copy.
        shape = (sum(map(len, summary)), *summary[0].shape[1:])
        return np.concatenate(summary, out=np.empty(shape, summary[0].dtype))


@dataclass(frozen=True, eq=False)
class _ComputePairs(Task[list[Array], Array]):
    """By (pair, output), for a table whose index holds the rows' positions."""

    engine: Engine
    rows: Array  # sorted
    points: Array

    @property
    def points_per_row(self) -> int:
        return int(np.bincount(self.rows).max(initial=1))

    def summarise(self, chunk: Chunk) -> list[Array]:
        first = chunk.rows.frame.index[0]
        pairs = slice(*np.searchsorted(self.rows, [first, first + len(chunk.rows)]))
        return [chunk.batch.at(0, self.rows[pairs] - first, self.points[pairs])] if pairs.start < pairs.stop else []

    def finish(self, summary: list[Array], table: Table) -> Array:
        return np.concatenate(summary)


class KeptCurves:
    """`Curves` for a whole table whose rows all have weight, so that an estimator can be run on any grouping."""

    def __init__(self, engine: Engine, table: Table) -> None:
        self.engine, self.size = engine, sweep_size(engine.sweeps[0])
        self.table = replace(table, frame=table.frame.set_axis(pd.RangeIndex(len(table.frame))))
        self._keys: Array = np.empty(0, np.intp)  # row * size + point, sorted
        self._values: Array = np.empty((0, engine.model.width))
        self._own: Array | None = None

    @property
    def own(self) -> Array:
        if self._own is None:
            self._own = self._run(OwnPredictions(self.engine))
        return self._own

    @cached_property
    def _dense(self) -> Array:
        return self._run(ComputeRowCurves(self.engine))

    def dense(self) -> Array:
        return self._dense

    def means(self, weights: Array, groups: Grouping, spread: Spread) -> Means:
        return Means.of(self._dense, weights[:, None], groups, spread)

    def _fetch(self, rows: Array, points: Array) -> None:
        wanted = np.sort(rows * self.size + points)
        wanted = wanted[np.diff(wanted, prepend=-1) > 0]
        new = wanted[np.searchsorted(self._keys, wanted) == np.searchsorted(self._keys, wanted, side="right")]
        if len(new):
            places = np.searchsorted(self._keys, new)
            values = self._run(_ComputePairs(self.engine, *np.divmod(new, self.size)))
            self._keys, self._values = np.insert(self._keys, places, new), np.insert(self._values, places, values, 0)

    def at(self, rows: Array, points: Array) -> Array:
        self._fetch(rows, points)
        return np.asarray(self._values[np.searchsorted(self._keys, rows * self.size + points)])

    def _run(self, task: Task[list[Array], Array]) -> Array:
        """The first pass also takes the rows' own predictions, while their batch is loaded."""
        own = OwnPredictions(self.engine) if self._own is None and not isinstance(task, OwnPredictions) else None
        results = run(self.table, [own, task], "Regions")
        if own:
            self._own = results[own]
        return results[task]
