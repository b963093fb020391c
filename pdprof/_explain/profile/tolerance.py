"""Profiles from a sample that grows until each value is near enough to its value on all rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdprof._engines.base import Batch, Engine, sweep_size
from pdprof._explain.profile.plan import VariablePlan
from pdprof._inputs.grid import Grid
from pdprof._inputs.groups import Groups
from pdprof._partitions import Table
from pdprof._progress import Advance, ignore
from pdprof._run.loop import Chunk, Task, run
from pdprof._stats.accumulated import Accumulated
from pdprof._stats.arrays import Array, cross_table
from pdprof._stats.dependence import SmoothLocal
from pdprof._stats.estimator import Estimator, Kernel, PlacedRows
from pdprof._stats.means import Means
from pdprof._stats.merging import merge
from pdprof._stats.placement import Placement
from pdprof._stats.running import RunningMeans
from pdprof._stats.sampling import Controlled, Sample, estimate, rates, standard_error

FIRST_ROWS = 400  # of each group; with 100, an interaction in one row of a hundred is often missed
_FIRST_IN_A_CELL = 10
_STANDARD_ERRORS = 2.2  # a little over 1.96, since stopping at the first chance favours a low estimate of the error
_LEAST_GROWTH, _MOST_GROWTH = 1.5, 4.0
_MOST_HELD_VALUES = 20_000_000


@dataclass(frozen=True, kw_only=True)
class FlatEngine(Engine):
    """Each row's curve is level at its own prediction: all that is asked of every row."""

    inner: Engine

    def load(self, frame: pd.DataFrame) -> Batch:
        return _FlatBatch(self, frame)


class _FlatBatch(Batch):
    def __init__(self, engine: FlatEngine, frame: pd.DataFrame) -> None:
        super().__init__(engine, frame)
        self.inner = engine.inner.load(frame)

    @property
    def own(self) -> Array:
        return self.inner.own

    def at(self, sweep: int, rows: Array, points: Array) -> Array:
        return np.asarray(self.own[rows])


class _Round(NamedTuple):
    size: float  # about as many rows of each group
    points: Array  # that are still in doubt


@dataclass(frozen=True, eq=False)
class _WeighKernel(Task[RunningMeans, RunningMeans]):
    """The total weight around each point, which takes no prediction."""

    grid: Grid
    kernel: Kernel

    @property
    def points_per_row(self) -> int:
        return len(self.grid)

    def summarise(self, chunk: Chunk) -> RunningMeans:
        rows = chunk.rows
        near = self.kernel.weigh(PlacedRows(rows.weights, chunk.grouping, lambda: self.grid.place(rows.frame)))
        return near.means(np.zeros((*near.weights.shape, 1)))


@dataclass(frozen=True, eq=False)
class _Draw(Task[Sample | None, Sample | None]):
    """The rows that a larger size adds, with their curves."""

    target: "Target"
    previous: float
    round: _Round
    log_kernel_weight: Array | None  # by (group, point)

    @property
    def points_per_row(self) -> int:
        return self.target.size if self.target.kernel else len(self.round.points)

    def summarise(self, chunk: Chunk) -> Sample | None:
        target, rows = self.target, chunk.rows
        placement = target.grid.place(rows.frame)
        rate = rates(target.cells(placement), rows.weights, chunk.grouping, target.cell_weight, target.group_weight)
        if target.kernel and self.log_kernel_weight is not None:
            # A point far out in a tail rests on a few of its cell's rows, and they must be drawn.
            near = target.kernel.weigh(PlacedRows(rows.weights, chunk.grouping, lambda: placement))
            rate[near.rows] = np.maximum(rate[near.rows], near.largest_shares(self.log_kernel_weight) / target.size)
        # By position, so that every variable, round and model meets the same rows first.
        positions = np.arange(rows.start, rows.start + len(rows), dtype=np.uint64)
        luck = pd.util.hash_array(pd.util.hash_array(positions) ^ np.uint64(target.seed % 2**64)) / 2.0**64
        new = np.flatnonzero((luck >= self.previous * rate) & (luck < self.round.size * rate))
        if not len(new):
            return None
        placed = PlacedRows(rows.weights[new], chunk.grouping.take(new), lambda: placement.take(new))
        if target.estimator.points_per_row is None:
            pairs = np.tile(np.arange(len(new)), len(self.round.points)), np.repeat(self.round.points, len(new))
        else:
            pairs = target.estimator.needs(placed)
        batch = target.engine.load(rows.frame.iloc[new])
        curves = np.zeros((len(new), target.size, target.engine.model.width))
        curves[pairs] = batch.at(target.sweep, *pairs)
        return Sample(placed.placement, placed.weights, placed.groups.codes, rate[new], batch.own, curves)


@dataclass(frozen=True)
class Target:
    """One kind of profile of one variable, for one model."""

    engine: Engine
    sweep: int
    plan: VariablePlan
    kind: str
    estimator: Estimator
    baseline: Means  # of all the rows' own predictions, with their variance
    flat: Array | None  # for local dependence: that of the rows' own predictions
    seed: int

    @property
    def grid(self) -> Grid:
        return self.plan.grid

    @property
    def size(self) -> int:
        return sweep_size(self.engine.sweeps[self.sweep]) if self.kind == "partial" else len(self.grid)

    @property
    def kernel(self) -> Kernel | None:
        return self.estimator.kernel if isinstance(self.estimator, SmoothLocal | Accumulated) else None

    @property
    def _is_by_interval(self) -> bool:
        return isinstance(self.estimator, Accumulated) and not self.estimator.steps.by_level

    def cells(self, placement: Placement) -> Array:
        return placement.lower if self._is_by_interval else placement.nearest

    @property
    def cell_weight(self) -> Array:
        occupancy = self.plan.occupancy
        return occupancy.interval_weight if self._is_by_interval else occupancy.nearest_weight

    @property
    def group_weight(self) -> Array:
        return np.asarray(np.exp(self.baseline.log_weight[:, 0, 0]))

    @cached_property
    def prediction_sd(self) -> Array:
        """Over all groups, by output."""
        mean, variance = self.baseline.mean[:, 0], np.nan_to_num(self.baseline.variance[:, 0])
        overall = np.average(mean, axis=0, weights=self.group_weight)
        return np.asarray(np.sqrt(np.average(variance + (mean - overall) ** 2, axis=0, weights=self.group_weight)))


@dataclass
class Pursuit:
    """A target's sample as it grows. A refit `follows` the rounds of the given model, so that their errors cancel."""

    target: Target
    tolerance: float
    follows: "Pursuit | None" = None
    rounds: list[_Round] = field(default_factory=list)
    sample: Sample | None = None
    value: Array | None = None  # by (group, point, output); None in the end if all rows must be used after all
    rows_used: int = 0
    is_finite: bool = True
    log_kernel_weight: Array | None = None
    _first: Array | None = None  # the first estimate of the curve

    def start(self) -> _Round | None:
        if self.follows:
            return self.follows.rounds[0] if self.follows.value is not None else None
        cells = 0 if self.target.kind == "partial" else len(self.target.grid)
        return _Round(max(FIRST_ROWS, _FIRST_IN_A_CELL * cells), np.arange(self.target.size))

    def take(self, done: _Round, new: Sample | None) -> _Round | None:
        """Learn from a round, and return the next."""
        self.rounds.append(done)
        self.sample = merge(self.sample, new)
        if self.sample is None:
            return _Round(done.size * _MOST_GROWTH, done.points)
        self.rows_used = len(self.sample.weights)
        self.is_finite = bool(np.isfinite(self.sample.curves).all())
        value, excess = self._measure(self.sample, done.size)
        self.value = value if self.value is None else self.value
        self.value[:, done.points] = value[:, done.points]
        if self.follows:
            return next(iter(self.follows.rounds[len(self.rounds) :]), None)
        doubtful = done.points[excess[done.points] > 1]
        if not len(doubtful):
            return None
        growth = np.clip(1.1 * np.median(excess[doubtful]) ** 2, _LEAST_GROWTH, _MOST_GROWTH)
        stop_alone = self.target.kind in ("partial", "local")  # the points of the others depend on each other
        return _Round(done.size * float(growth), doubtful if stop_alone else done.points)

    def _measure(self, sample: Sample, size: float) -> tuple[Array, Array]:
        """The values, and for each point its largest margin of error over the one allowed."""
        target, groups = self.target, len(self.target.group_weight)
        curves = scattered = sample.curves
        known: Array | float = 0.0
        if target.kind == "partial":
            if self._first is None:
                self._first = np.average(curves, axis=0, weights=sample.weights / sample.chances(size))
            controlled = Controlled.of(sample, size, self._first, target.plan.occupancy, target.baseline)
            curves, scattered, known = controlled.residuals, controlled.held_out, controlled.known
        elif target.flat is not None:
            curves = scattered = curves - sample.own[:, None]
            known = target.flat
        value = estimate(target.estimator, sample, size, groups, curves) + known
        if self.follows:
            return value, np.zeros(target.size)

        def replicate(factors: Array) -> Array:
            found = estimate(target.estimator, sample, size, groups, scattered, factors)
            return np.sqrt(found) if target.kind == "heterogeneity" else found

        allowed = np.maximum(self.tolerance * target.prediction_sd, 1e-12 * np.abs(target.baseline.mean).max())
        with np.errstate(all="ignore"):
            excess = np.nan_to_num(_STANDARD_ERRORS * standard_error(replicate, sample.chances(size)) / allowed)
        return value, np.maximum(excess.max(axis=(0, 2)), _MOST_GROWTH * self._misses_a_cell(sample))

    def _misses_a_cell(self, sample: Sample) -> bool:
        if self.target.kind in ("partial", "heterogeneity"):
            return False
        cells, weight = self.target.cells(sample.placement), self.target.cell_weight
        seen = cross_table(sample.codes[cells >= 0], cells[cells >= 0], weight.shape)
        return bool(((weight > 0) & (seen == 0)).any())


def pursue(pursuits: list[Pursuit], table: Table, groups: Groups, advance: Advance) -> None:
    """Each round is one pass for all that are unfinished. `advance` counts pursuits."""
    pending = [(pursuit, first) for pursuit in pursuits if (first := pursuit.start())]
    advance(len(pursuits) - len(pending))
    _weigh_kernels([one for one, _ in pending], table, groups)
    share = 0.5  # how many rounds there will be is not known, so each counts for half of what is left
    while pending:
        tasks = [
            _Draw(one.target, one.rounds[-1].size if one.rounds else 0.0, step, one.log_kernel_weight)
            for one, step in pending
        ]
        part = share * len(tasks)
        found = run(table, tasks, groups=groups, advance=lambda done, part=part: advance(done * part))  # type: ignore[misc]
        steps = [(one, one.take(step, found.pop(task))) for (one, step), task in zip(pending, tasks, strict=True)]
        pending = _within_memory([(one, step) for one, step in steps if step])
        for one, _ in steps:
            if all(one is not other for other, _ in pending):
                one.sample = None
                advance(share)
        share /= 2


def _weigh_kernels(pursuits: list[Pursuit], table: Table, groups: Groups) -> None:
    for one in pursuits:
        one.log_kernel_weight = one.follows.log_kernel_weight if one.follows else None
    leading = [one for one in pursuits if not one.follows]
    tasks = [(one, _WeighKernel(one.target.grid, one.target.kernel)) for one in leading if one.target.kernel]
    if tasks:
        found = run(table, [task for _, task in tasks], groups=groups, advance=ignore)
        for one, task in tasks:
            one.log_kernel_weight = found[task].whole().log_weight[..., 0]


def _within_memory(pending: list[tuple[Pursuit, _Round]]) -> list[tuple[Pursuit, _Round]]:
    """A sample too large to hold is given up for the plain pass over all rows, which holds nothing."""
    kept, held = [], 0.0
    for pursuit, step in pending:
        total = pursuit.target.plan.occupancy.n.sum() + pursuit.target.plan.occupancy.n_missing.sum()
        rows = min(pursuit.rows_used * step.size / pursuit.rounds[-1].size, total)
        values = rows * pursuit.target.size * pursuit.target.engine.model.width
        if held + values <= _MOST_HELD_VALUES or pursuit.follows:
            kept.append((pursuit, step))
            held += values
        else:
            pursuit.value = None
    return kept
