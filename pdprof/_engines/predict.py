"""The engine for any model: build the changed rows, and predict them in bounded batches."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdprof._engines.base import Batch, Engine, Sweep, sweep_size
from pdprof._errors import listing
from pdprof._inputs.frame import Label, column, select
from pdprof._models.model import Predictor
from pdprof._progress import batches
from pdprof._stats.arrays import Array

BATCH_ROWS = 2**15
BATCH_CELLS = 4_000_000
_FEW_POINTS = 4  # per row


class PredictEngine(Engine):
    def load(self, frame: pd.DataFrame) -> Batch:
        return PredictBatch(self, frame)


class PredictBatch(Batch):
    @cached_property
    def _inputs(self) -> pd.DataFrame:
        return select(self.frame, self.model.columns).reset_index(drop=True)

    @cached_property
    def own(self) -> Array:
        return predict_rows(self.model, self.frame)

    def at(self, sweep: int, rows: Array, points: Array) -> Array:
        changed = self.sweeps[sweep]
        if not any(label in self.model.columns for label in changed):
            return np.asarray(self.own[rows])
        moved = self._moved(changed, rows, points)
        if moved is None:
            return self.predict(changed, rows, points)
        values: Array = self.own[rows]
        values[moved] = self.predict(changed, rows[moved], points[moved])
        return values

    def _moved(self, changed: Sweep, rows: Array, points: Array) -> Array | None:
        """The pairs that change their row, where it pays to ask: grid points are often common values."""
        (label, grid), *others = changed.items()
        own = column(self.frame, label)
        is_plain = isinstance(own.dtype, np.dtype) and own.dtype.kind in "biuf" and own.dtype == grid.dtype
        # Asking is no reason to predict the rows as they are.
        if others or not is_plain or "own" not in vars(self) or len(rows) > _FEW_POINTS * len(own):
            return None
        return np.flatnonzero(own.to_numpy()[rows] != grid.to_numpy()[points])

    def predict(self, changed: Sweep, rows: Array, points: Array) -> Array:
        def predict(part: slice) -> Array:
            batch = substitute(self._inputs, rows[part], changed, points[part])
            return self.model.predict_batch(batch, purpose(changed))

        return in_batches(predict, len(rows), len(self.model.columns), self.model.width)


def purpose(sweep: Sweep) -> str:
    return f"the profile of {listing(sweep)}, with grid values in place of the rows' own"


def predict_rows(model: Predictor, frame: pd.DataFrame) -> Array:
    return in_batches(lambda part: model.predict(frame.iloc[part]), len(frame), len(model.columns), 1)


def in_batches(predict: Callable[[slice], Array], length: int, width: int, outputs: int, most: int = 0) -> Array:
    if not length:
        return np.empty((0, outputs))
    most = max(min(most or BATCH_ROWS, BATCH_ROWS, BATCH_CELLS // max(width, 1)), 1)
    return np.concatenate([predict(part) for part in batches(length, most)])


def substitute(frame: pd.DataFrame, rows: Array, sweep: Sweep, points: Array) -> pd.DataFrame:
    """A new frame of `rows`, with the sweep's columns at `points`."""
    batch = frame.take(rows)
    if len(batch) == len(frame):
        batch = batch.copy()  # taking every row in order may give a view
    batch.index = pd.RangeIndex(len(batch))
    for position, label in enumerate(frame.columns):
        if label in sweep:
            # As a Series, so that pandas does not infer another dtype for Python objects.
            batch.isetitem(position, sweep[label].take(points).set_axis(batch.index))  # type: ignore[arg-type]
    return batch


def all_points(frame: pd.DataFrame, sweeps: list[Sweep]) -> pd.DataFrame:
    """Row k is the frame's first row with every sweep at its point k; shorter sweeps start again."""
    every = np.arange(max(map(sweep_size, sweeps), default=1))
    cycled = {label: points.take(every % len(points)) for sweep in sweeps for label, points in sweep.items()}
    return substitute(frame, np.zeros_like(every), cycled, every)


class Change(NamedTuple):
    """Some rows, each with the sweep's columns at one of its points."""

    sweep: Sweep
    rows: Array
    points: Array


def changed_rows(frame: pd.DataFrame, changes: list[Change]) -> pd.DataFrame:
    """One new frame with the rows of every change in turn. Changes that share a column must share its points."""
    rows = np.concatenate([change.rows for change in changes])
    pools: dict[Label, pd.Series] = {}
    sources: dict[Label, Array] = {}
    done = 0
    for sweep, chosen, points in changes:
        for label in sweep.keys() & set(frame.columns):
            if label not in pools:
                pools[label], sources[label] = pd.concat([column(frame, label), sweep[label]]), rows.copy()
            sources[label][done : done + len(chosen)] = len(frame) + points
        done += len(chosen)
    return substitute(frame, rows, {label: pools[label].take(sources[label]) for label in pools}, np.arange(len(rows)))
