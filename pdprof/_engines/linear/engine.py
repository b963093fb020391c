"""A row's curve is its margin without the variable's part, plus that part at each point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdprof._engines.base import Batch, Engine, sweep_size
from pdprof._engines.linear.forms import Form
from pdprof._engines.predict import PredictBatch, in_batches, purpose, substitute
from pdprof._inputs.encoding import distinct_rows
from pdprof._models.links import Inverse
from pdprof._models.model import explaining
from pdprof._stats.arrays import Array, divide
from pdprof._stats.grouping import Grouping
from pdprof._stats.means import Means

_MOST_CANCELLED = 1e4  # a row's margin, as a multiple of the others', before taking a part from it loses digits


@dataclass(frozen=True, kw_only=True)
class LinearEngine(Engine):
    name = "linear"

    form: Form
    link: Inverse | None
    along: dict[int, Array]  # by sweep, for those without partners
    forms_no_curves: bool = False

    def load(self, frame: pd.DataFrame) -> "LinearBatch":
        return LinearBatch(self, frame)

    def chunk_rows(self, points_per_row: int) -> int:
        points = 1 if self.forms_no_curves else points_per_row
        held = max(points * self.form.slopes.shape[1], self.form.sources.width)
        return super().chunk_rows(held // self.model.width)

    def predictions(self, margins: Array) -> Array:
        """From (..., margin) to (..., output)."""
        values = margins.reshape(-1, margins.shape[-1])
        with np.errstate(all="ignore"):
            if self.link:
                by_block = self.link(values.reshape(-1, values.shape[1] // self.form.blocks))
                values = by_block.reshape(-1, self.form.blocks * by_block.shape[1])
            values = self.model.select(values)
        return values.reshape(*margins.shape[:-1], values.shape[1])


class LinearBatch(Batch):
    """Rows whose margin is no number, or dwarfs the others, are `odd`, and left to plain prediction."""

    def __init__(self, engine: LinearEngine, frame: pd.DataFrame) -> None:
        super().__init__(engine, frame)
        self.engine, self.form, self.plain = engine, engine.form, PredictBatch(engine, frame)
        self.design = self.form.design(frame)
        self._last_rest: dict[int, Array] = {}
        with np.errstate(all="ignore"):
            self.margins = np.asarray(self.design @ self.form.slopes + self.form.intercept)
        size = np.nan_to_num(np.abs(self.margins).max(axis=1), nan=np.inf, posinf=np.inf)
        self.is_odd = ~np.isfinite(size) | (size > _MOST_CANCELLED * max(np.median(size[:: len(size) // 999 + 1]), 1))

    @cached_property
    def own(self) -> Array:
        values = self.engine.predictions(self.margins.copy())
        if self.is_odd.any():
            values[self.is_odd] = PredictBatch(self.engine, self.frame[self.is_odd]).own
        return values

    def at(self, sweep: int, rows: Array, points: Array) -> Array:
        is_odd = self.is_odd[rows]
        if not is_odd.any():
            return self.engine.predictions(self._rest(sweep).take(rows, axis=0) + self._part(sweep, rows, points))
        values = np.empty((len(rows), self.model.width))
        values[~is_odd] = self.at(sweep, rows[~is_odd], points[~is_odd])
        values[is_odd] = self.plain.predict(self.sweeps[sweep], rows[is_odd], points[is_odd])
        return values

    def dense(self, sweep: int) -> Array:
        if self.is_odd.any() or sweep not in self.engine.along:
            return super().dense(sweep)
        return self.engine.predictions(self.engine.along[sweep][:, None] + self._rest(sweep)).swapaxes(0, 1)

    def shortcut_means(self, sweep: int | None, weights: Array, groups: Grouping) -> Means | None:
        if self.engine.link or self.is_odd.any() or sweep not in self.engine.along:
            return None
        total = groups.sum(weights)
        rest = divide(groups.sum(self._rest(sweep) * weights[:, None]), total[:, None], 0.0)
        return Means.known(self.engine.predictions(rest[:, None] + self.engine.along[sweep]), total)

    def _rest(self, sweep: int) -> Array:
        """The margins without the sweep's part. Those of the last sweep are kept."""
        if sweep not in self._last_rest:
            with np.errstate(all="ignore"):
                self._last_rest = {sweep: self.margins - self.form.part(self.design, self.sweeps[sweep])}
        return self._last_rest[sweep]

    def _part(self, sweep: int, rows: Array, points: Array) -> Array:
        """With partners, it is worked out once for each point and each combination of their values."""
        if sweep in self.engine.along:
            return self.engine.along[sweep].take(points, axis=0)
        changed = self.sweeps[sweep]
        _, kind = distinct_rows(self.frame, self.form.sources.partners(changed))
        _, first, place = np.unique(kind[rows] * sweep_size(changed) + points, return_index=True, return_inverse=True)

        def part(some: slice) -> Array:
            batch = substitute(self.frame, rows[first[some]], changed, points[first[some]])
            with explaining(batch, purpose(changed)):
                return self.form.part(self.form.design(batch), changed)

        return np.asarray(in_batches(part, len(first), *self.form.slopes.shape)[place])
