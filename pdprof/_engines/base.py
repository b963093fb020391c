"""The job that an engine is chosen for, and the curves that every engine offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdprof._engines.capability import Capability
from pdprof._inputs.frame import Label
from pdprof._models.model import Predictor
from pdprof._stats.arrays import Array
from pdprof._stats.grouping import Grouping
from pdprof._stats.means import Means, Spread

#: The points at which some columns are set together: equally long Series, by column.
Sweep = dict[Label, pd.Series]

CHUNK_VALUES = 4_000_000
MOST_CHUNK_ROWS = 2**17
_LEAST_PREDICTIONS = 20_000  # below this, plain prediction is over before a shortcut has been checked


class Unsupported(Exception):
    """A shortcut cannot serve this model or these rows. Each argument is one reason."""

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        return "; ".join(self.reasons)


class OtherKind(Unsupported):
    """The shortcut is for another kind of model altogether."""


def sweep_size(sweep: Sweep) -> int:
    return len(next(iter(sweep.values())))


@dataclass(frozen=True)
class Workload:
    model: Predictor
    asked: str  # the argument `engine`
    probe: pd.DataFrame
    predictions: int  # how many rows plain prediction would take for the whole call
    rows: int = 0  # how many of the table's rows that is for
    models: int = 1  # how many models like this one the call has, which share any wait for compiled code

    @property
    def insists(self) -> bool:
        """Whether a shortcut was asked for by name."""
        return self.asked not in ("auto", "predict")

    def check_worthwhile(self, times: float = 1) -> None:
        """`times` is for a shortcut that takes longer than others to set up."""
        if not self.insists and self.predictions < times * _LEAST_PREDICTIONS:
            raise Unsupported("the job is too small to repay a shortcut")


@dataclass(frozen=True)
class Engine(Capability, ABC):
    """One model, ready to give curves along a list of sweeps. Sweeps are then known by their position."""

    model: Predictor
    sweeps: list[Sweep]

    @abstractmethod
    def load(self, frame: pd.DataFrame) -> "Batch": ...

    def load_probe(self, frame: pd.DataFrame) -> "Batch":
        """A few rows, whose `own` and `at` are to be computed as the real work will be."""
        return self.load(frame)

    def chunk_rows(self, points_per_row: int) -> int:
        """How many rows to load at once, if no sweep is needed at more points than this."""
        values = max(points_per_row, 1) * self.model.width
        return min(max(CHUNK_VALUES // values, 1), MOST_CHUNK_ROWS)


class Batch(ABC):
    """An engine's answers for one chunk of rows."""

    def __init__(self, engine: Engine, frame: pd.DataFrame) -> None:
        self.model, self.sweeps, self.frame = engine.model, engine.sweeps, frame

    @property
    @abstractmethod
    def own(self) -> Array:
        """The rows' own predictions, by (row, output)."""

    @abstractmethod
    def at(self, sweep: int, rows: Array, points: Array) -> Array:
        """By (pair, output)."""

    def dense(self, sweep: int) -> Array:
        """By (row, point, output)."""
        return self.columns(sweep, np.arange(sweep_size(self.sweeps[sweep])))

    def columns(self, sweep: int, points: Array) -> Array:
        """Some points of `dense`."""
        length = len(self.frame)
        values = self.at(sweep, np.tile(np.arange(length), len(points)), np.repeat(points, length))
        return values.reshape(len(points), length, -1).swapaxes(0, 1)

    def shortcut_means(self, sweep: int | None, weights: Array, groups: Grouping) -> Means | None:
        """The means of `dense(sweep)`, or of `own`, if they can be had without those arrays."""
        return None

    def own_means(self, weights: Array, groups: Grouping, spread: Spread = Spread.NONE) -> Means:
        shortcut = None if spread else self.shortcut_means(None, weights, groups)
        return shortcut or Means.of(self.own[:, None], weights[:, None], groups, spread)


class SharedCurves:
    """One sweep's values, each computed once however many estimators ask for it.

    `needs` lists the (rows, points) that will be asked for; None means all of them.
    """

    def __init__(self, batch: Batch, sweep: int, needs: list[tuple[Array, Array]] | None = None) -> None:
        self.batch, self.sweep, self.needs = batch, sweep, needs
        self.size = sweep_size(batch.sweeps[sweep])

    @cached_property
    def _dense(self) -> Array:
        return self.batch.dense(self.sweep)

    @cached_property
    def _sparse(self) -> tuple[Array, Array]:
        keys = np.sort(np.concatenate([rows * self.size + points for rows, points in self.needs or []]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return keys, self.batch.at(self.sweep, *np.divmod(keys, self.size))

    def dense(self) -> Array:
        return self._dense

    def at(self, rows: Array, points: Array) -> Array:
        if self.needs is None:
            return np.asarray(self._dense[rows, points])
        keys, values = self._sparse
        return np.asarray(values[np.searchsorted(keys, rows * self.size + points)])

    def means(self, weights: Array, groups: Grouping, spread: Spread) -> Means:
        shortcut = None if spread else self.batch.shortcut_means(self.sweep, weights, groups)
        fitting = max(CHUNK_VALUES // (len(weights) * self.batch.model.width), 1)
        if shortcut or spread or self.size <= 2 * fitting:
            return shortcut or Means.of(self._dense, weights[:, None], groups, spread)
        # A chunk for means alone may have more rows than can be held at all points.
        runs = np.array_split(np.arange(self.size), -(-self.size // fitting))
        means = [Means.of(self.batch.columns(self.sweep, run), weights[:, None], groups).mean for run in runs]
        return Means.known(np.concatenate(means, axis=1), groups.sum(weights))
