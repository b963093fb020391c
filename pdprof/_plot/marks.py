"""What is drawn in one variable's panel."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pdprof._inputs.rows import sample_positions
from pdprof._plot.canvas import foreground
from pdprof._plot.looks import Looks, Where, combinations
from pdprof._plot.scales import Scale
from pdprof._stats.arrays import Array

LOW_SUPPORT = 0.5
FADED, BAND, STRIP_OPACITY = 0.3, 0.2, 0.35
STRIP = 0.12  # of the panel's height
GREY = "0.55"
_BINS = 36


@dataclass(frozen=True)
class Marks:
    ax: Axes
    one: xr.Dataset  # one variable, without that dimension
    scale: Scale
    looks: Looks
    gap: float  # where "missing" goes

    def _value(self, name: str, where: Where) -> Array:
        return np.asarray(self.one[name].variable.isel(where, missing_dims="ignore").values)

    def _dims(self, name: str) -> list[str]:
        return [dim for dim in self.looks.dims if dim in self.one[name].dims]

    def profiles(self) -> None:
        series = list(combinations(self.one, self._dims("yhat")))
        for index, where in enumerate(series):
            dodge = (index - (len(series) - 1) / 2) * min(0.16, 0.7 / len(series)) if self.scale.categorical else 0.0
            x, y = self.scale.positions + dodge, self._value("yhat", where)
            colour, marker = self.looks.colour(where), self.looks.marker(where)
            trusted = np.ones(len(x), bool)
            if "support" in self.one and "kind" in self.one.coords and self._value("kind", where) == "partial":
                trusted = ~(self._value("support", where) < LOW_SUPPORT)
            draw_curve(self.ax, x, y, trusted, self.scale.categorical, colour, self.looks.dashes(where), marker)
            if "lower" in self.one:
                ends = self._value("lower", where), self._value("upper", where)
                if self.scale.categorical or len(x) == 1:
                    self.ax.vlines(x, *ends, color=colour, linewidth=2.5, alpha=2 * BAND)
                else:
                    self.ax.fill_between(x, *ends, color=colour, alpha=BAND, linewidth=0)
            if "yhat_missing" in self.one:
                at_gap = self._value("yhat_missing", where)
                self.ax.plot(self.gap + dodge, at_gap, marker=marker, color=colour, markersize=4.5, zorder=3)

    def individual(self, most: int) -> None:
        series = list(combinations(self.one, self._dims("ice")))
        rows = sample_positions(self.one.sizes["row"], curves_per_series(self.one, self.looks, most), seed=0)
        opacity = float(np.clip(2.2 / np.sqrt(len(rows) * len(series)), 0.15, 0.8))
        own = self.scale.locate(self.one["row_value"].values[rows])
        own[(own < self.scale.positions[0]) | (own > self.scale.positions[-1])] = np.nan
        for where in series:
            curves = self._value("ice", where)[rows]
            colour = self._row_colours(rows, where)
            lines = np.stack(np.broadcast_arrays(self.scale.positions, curves), axis=-1)
            self.ax.add_collection(
                LineCollection(list(lines), colors=colour, linewidths=0.7, alpha=opacity, zorder=1.5)
            )
            dots = self._value("row_prediction", where)[rows]
            self.ax.scatter(own, dots, s=9, color=colour, alpha=min(2 * opacity, 0.9), linewidths=0, zorder=1.6)

    def _row_colours(self, rows: Array, where: Where) -> list[Any]:
        if self.looks.hue == "group" and "row_group" in self.one.coords:
            groups = self.one.indexes["group"].get_indexer(pd.Index(self.one["row_group"].values[rows]))
            return [self.looks.palette[group] if group >= 0 else GREY for group in groups]
        return [self.looks.colour(where) if where else GREY] * len(rows)

    def observed(self) -> None:
        for name, marker in (("observed", "o"), ("predicted", "x")):
            for where in combinations(self.one, self._dims(name)):
                colour = self.looks.colour(where) if self.looks.hue in where else foreground()
                self.ax.plot(
                    self.scale.positions, self._value(name, where), linestyle="none", marker=marker, markersize=4,
                    markerfacecolor="none", markeredgewidth=0.8, color=colour, alpha=0.8, zorder=2.5,
                )  # fmt: skip

    def strip(self) -> None:
        """A histogram of the rows' weight along the foot of the panel."""
        weight, overlap = (
            self.one[name].values.reshape(-1, self.one.sizes["grid"]).sum(axis=0)
            for name in ("weight", "weight_overlap")
        )
        if not (weight > 0).any():
            return
        low, high = self.scale.span
        if overlap.any():
            edges = np.linspace(low, high, _BINS + 1)
            heights = np.diff(np.interp(edges, self.scale.edges, np.append(0, np.cumsum(weight))))
            left, right = edges[:-1], edges[1:]
        else:
            centres, heights = self.scale.flat(self.scale.positions), weight
            step = np.diff(centres).min(initial=high - low)
            half = 0.35 if self.scale.categorical else np.clip(0.4 * step, (high - low) / 200, (high - low) / 40)
            left, right = centres - half, centres + half
        corners = self.scale.unflat(np.column_stack([left, left, right, right]).ravel())
        tops = np.outer(STRIP * heights / heights.max(), [0, 1, 1, 0]).ravel()
        at_foot = self.ax.get_xaxis_transform()
        self.ax.fill(corners, tops, color=GREY, alpha=STRIP_OPACITY, linewidth=0, transform=at_foot, zorder=1)


def curves_per_series(ds: xr.Dataset, looks: Looks, most: int) -> int:
    """Models and outputs that share a panel share its cap on individual curves."""
    return max(most // math.prod(ds.sizes[dim] for dim in looks.dims if dim in ds["ice"].dims), 1)


def draw_curve(
    ax: Axes, x: Array, y: Array, trusted: Array, as_points: bool, colour: Any, dashes: Any, marker: str
) -> None:
    """Faded where it is not `trusted`. A gap stays a gap, and a point between two gaps is still seen."""

    def draw(values: Array, **style: Any) -> None:
        known = np.pad(~np.isnan(values), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]
        marked = np.ones(len(x), bool) if as_points else alone
        ax.plot(
            x, values, color=colour, linestyle="none" if as_points else dashes, marker=marker if marked.any() else "",
            markevery=marked.tolist(), markersize=4.5 if as_points else 3, zorder=3, **style,
        )  # fmt: skip

    if not trusted.all():
        draw(y, alpha=FADED)
    draw(np.where(trusted, y, np.nan))
