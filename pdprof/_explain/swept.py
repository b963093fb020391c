"""The dependences behind H statistics for any model: every row is predicted at every row's value of each variable."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from pdprof._engines.base import Engine, SharedCurves, Sweep, sweep_size
from pdprof._engines.choose import EngineChooser
from pdprof._engines.dependences import Dependences, Served, Singles
from pdprof._errors import listing
from pdprof._explain.profile.tasks import OwnPredictions
from pdprof._inputs.encoding import distinct_rows
from pdprof._inputs.frame import Label, column
from pdprof._inputs.rows import Rows
from pdprof._limits import check_grid_size
from pdprof._partitions import Table
from pdprof._progress import Advance, ignore
from pdprof._run.loop import Chunk, Task, run
from pdprof._stats.arrays import Array
from pdprof._stats.means import Means, Spread
from pdprof._stats.merging import Fieldwise


@dataclass(frozen=True)
class Points:
    """The distinct combinations of values that the rows have in some columns."""

    sweep: Sweep
    own: Array  # each row's position among them

    @classmethod
    def of(cls, rows: Rows, labels: list[Label]) -> Self:
        first, own = distinct_rows(rows.frame, labels)
        check_grid_size(len(first), f"{listing(labels)}, which holds every sampled row's value (lower sample=),")
        return cls({label: column(rows.frame, label).iloc[first] for label in labels}, own)


@dataclass(frozen=True)
class SweptDependences(Dependences):
    chooser: EngineChooser
    rows: Rows
    points: list[Points]  # by variable
    reason: str  # why there is no shortcut

    @property
    def engine(self) -> Served:
        reasons = [*self.reason.split("; "), *self._engine.reason.split("; ")]
        return Served(self._engine.name, "; ".join(dict.fromkeys(filter(None, reasons))))

    @cached_property
    def _engine(self) -> Engine:
        return self.chooser.engine([one.sweep for one in self.points])

    def singles(self, advance: Advance) -> Singles:
        predicting = OwnPredictions(self._engine)
        splitting = [_Split(self._engine, index, self._shares(one)) for index, one in enumerate(self.points)]
        found = run(self._table, [predicting, *splitting], advance=advance)
        alone = [found[task].alone.mean[0][one.own] for task, one in zip(splitting, self.points, strict=True)]
        without = [np.concatenate(found[task].without) for task in splitting]
        return Singles(found[predicting], alone, without, without[0] if len(without) == 1 else self._on_others())

    def joints(self, variables: list[int], singles: Singles, advance: Advance) -> Iterator[Array]:
        pairs = math.comb(len(variables), 2)
        for first, second in combinations(variables, 2):
            yield self._on([*self.points[first].sweep, *self.points[second].sweep], lambda done: advance(done / pairs))

    @property
    def _table(self) -> Table:
        return Table(self.rows.frame, self.rows.roles)

    def _shares(self, points: Points) -> Array:
        return np.asarray(np.bincount(points.own, self.rows.weights) / self.rows.weights.sum())

    def _on(self, labels: list[Label], advance: Advance) -> Array:
        points = Points.of(self.rows, labels)
        averaging = _MeanCurve(self.chooser.engine([points.sweep], means_only=True))
        return np.asarray(run(self._table, [averaging], advance=advance)[averaging].mean[0][points.own])

    def _on_others(self) -> Array:
        labels = [label for one in self.points for label in one.sweep]
        if set(self._engine.model.columns) <= set(labels):  # an offset is no input, but has a part too
            return np.zeros((len(self.rows), self._engine.model.width))
        points = Points.of(self.rows, labels)
        splitting = _Split(self.chooser.engine([points.sweep]), 0, self._shares(points))
        return np.concatenate(run(self._table, [splitting], advance=ignore)[splitting].without)


@dataclass(frozen=True)
class _Halves(Fieldwise):
    alone: Means  # on the variable, at each of its values
    without: list[Array]  # on all the others, at each row


@dataclass(frozen=True, eq=False)
class _Split(Task[_Halves, _Halves]):
    """Two partial dependences, which are the means of one table of curves: down its rows, and along them."""

    engine: Engine
    sweep: int
    shares: Array  # of the weight, at each point

    @property
    def points_per_row(self) -> int:
        return len(self.shares)

    def summarise(self, chunk: Chunk) -> _Halves:
        curves = chunk.batch.dense(self.sweep)
        alone = Means.of(curves, chunk.rows.weights[:, None], chunk.grouping)
        return _Halves(alone, [np.einsum("nko,k->no", curves, self.shares)])


@dataclass(frozen=True, eq=False)
class _MeanCurve(Task[Means, Means]):
    engine: Engine

    @property
    def points_per_row(self) -> int:
        return sweep_size(self.engine.sweeps[0])

    def summarise(self, chunk: Chunk) -> Means:
        return SharedCurves(chunk.batch, 0).means(chunk.rows.weights, chunk.grouping, Spread.NONE)
