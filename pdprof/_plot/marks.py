"""What is drawn in one variable's panel."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.typing import ColorType

from pdprof._plot.aesthetics import Aesthetics, Where, combinations
from pdprof._plot.curves import draw_band, draw_curve
from pdprof._plot.limits import mark_onward
from pdprof._plot.scales import AxisScale
from pdprof._plot.sharing import AT_MISSING
from pdprof._plot.strip import GREY, draw_weights
from pdprof._plot.text import foreground, marker_size
from pdprof._result.kinds import ResultKind, result_kind
from pdprof._result.transformed import ZERO_ATTR
from pdprof._stats.arrays import Array, divide, first_to_last

LOW_SUPPORT = 0.5
NO_DIFFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}
MOST_CASES = 10  # up to so many individual curves, each one's own value gets a large mark
OWN_VALUES = "_own values"  # the label of those marks
CASE_SIZE = 7.5  # points
_MOST_OUTLINED = 4


@dataclass(frozen=True)
class Marks:
    ax: Axes
    profile: xr.Dataset  # one variable, without that dimension
    scale: AxisScale
    aesthetics: Aesthetics

    def _value(self, name: str, where: Where) -> Array:
        return np.asarray(self.profile[name].variable.isel(where, missing_dims="ignore").values)

    def _series(self, name: str) -> list[Where]:
        return list(combinations(self.profile, [dim for dim in self.aesthetics.dims if dim in self.profile[name].dims]))

    def _dodge(self, where: Where) -> float:
        """How far a series stands beside its level. Individual curves that several series share stand on it."""
        series = self._series("yhat")
        if not self.scale.categorical or where not in series:
            return 0.0
        return (series.index(where) - (len(series) - 1) / 2) * min(0.16, 0.7 / len(series))

    def _within_group(self, where: Where) -> Array:
        return np.asarray(within_groups(self.profile, self.scale).isel(where, missing_dims="ignore").values)

    @property
    def passes_a_groups_rows(self) -> bool:
        """Whether any curve is faded for that reason."""
        return any(
            (~self._within_group(where) & np.isfinite(self._value("yhat", where)) & self.scale.in_view).any()
            for where in self._series("yhat")
        )

    def curves(self) -> None:
        series = self._series("yhat")
        for where in series:
            dodge = self._dodge(where)
            x, y, style = self.scale.positions + dodge, self._value("yhat", where), self.aesthetics.style_of(where)
            trusted = self._within_group(where) | np.isnan(y)
            if "support" in self.profile and "kind" in self.profile.coords and self._value("kind", where) == "partial":
                trusted &= ~(self._value("support", where) < LOW_SUPPORT)
            draw_curve(self.ax, self.scale, x, y, trusted, style)
            if "lower" in self.profile:
                ends = self._value("lower", where), self._value("upper", where)
                draw_band(self.ax, self.scale, x, *ends, style, outlined=1 < len(series) <= _MOST_OUTLINED)
            if "yhat_missing" in self.profile:
                self.ax.plot(
                    self.scale.missing_at + dodge, self._value("yhat_missing", where), marker=style.marker,
                    color=style.colour, markersize=marker_size(), zorder=3, label=AT_MISSING,
                )  # fmt: skip

    def onward(self) -> bool:
        """Mark where the curves go on past the view, and say whether any does."""
        curves = [(self._value("yhat", where), self.aesthetics.colour(where)) for where in self._series("yhat")]
        return sum(mark_onward(self.ax, self.scale, *curve) for curve in curves) > 0

    def no_difference(self) -> None:
        level = self.profile.attrs.get(ZERO_ATTR, 0.0)
        if np.isfinite(level):
            self.ax.axhline(level, zorder=1, **NO_DIFFERENCE)

    def individual(self, rows: Array, are_cases: bool) -> None:
        """The curves of these rows, each with a dot at its own value. That of a case stands out."""
        series, x = self._series("ice"), self.scale.positions
        opacity = float(np.clip(2.2 / np.sqrt(len(rows) * len(series)), 0.15, 0.8))
        values = self.profile["row_value"].values[rows]
        places = self.scale.locate(values)
        if not are_cases:
            low, high = self.scale.unflat(np.array(self.scale.span))
            places[(places < low) | (places > high)] = np.nan
        for where in series:
            curves, colour = self._value("ice", where)[rows], self._row_colours(rows, where)
            lines = list(np.stack(np.broadcast_arrays(x + self._dodge(where), curves), axis=-1))
            self.ax.add_collection(LineCollection(lines, colors=colour, linewidths=0.7, alpha=opacity, zorder=1.5))
            at, own = places + self._dodge(where), self._value("row_prediction", where)[rows]
            if not are_cases:
                self.ax.scatter(at, own, s=9, color=colour, alpha=min(2 * opacity, 0.9), linewidths=0, zorder=1.6)
                continue
            at[pd.isna(values) & np.isnan(at)] = self.scale.missing_at
            edges = [foreground() if ink == GREY else ink for ink in colour]
            size = marker_size(CASE_SIZE) ** 2
            self.ax.scatter(at, own, size, "white", edgecolors=edges, linewidths=1.3, zorder=4, label=OWN_VALUES)

    def _row_colours(self, rows: Array, where: Where) -> list[ColorType]:
        if self.aesthetics.hue == "group" and "row_group" in self.profile.coords:
            groups = self.profile.indexes["group"].get_indexer(pd.Index(self.profile["row_group"].values[rows]))
            return [self.aesthetics.palette[group] if group >= 0 else GREY for group in groups]
        return [self.aesthetics.colour(where) if where else GREY] * len(rows)

    def observed(self) -> None:
        """A mean of few rows gets a small, pale mark."""
        for name, marker in (("observed", "o"), ("predicted", "x")):
            for where in self._series(name):
                colour = self.aesthetics.colour(where) if self.aesthetics.hue in where else foreground()
                area, opacity = np.array(marker_size(4) ** 2), np.array([0.8])
                if "observed_weight" in self.profile:
                    heaviest = self.profile["observed_weight"].max().item()
                    share = np.nan_to_num(divide(self._value("observed_weight", where), heaviest))
                    area, opacity = np.maximum(marker_size(5.5) ** 2 * share, 2), 0.45 + 0.45 * np.sqrt(share)
                inks = np.column_stack([np.tile(to_rgb(colour), (opacity.size, 1)), opacity])
                paint: dict[str, Any] = {"facecolors": "none", "edgecolors": inks} if marker == "o" else {"c": inks}
                y = self._value(name, where)
                self.ax.scatter(self.scale.positions, y, area, marker=marker, linewidths=0.8, zorder=2.5, **paint)

    def strip(self) -> None:
        weight, overlap = (total_by_point(self.profile, name) for name in ("weight", "weight_overlap"))
        if (weight > 0).any():
            draw_weights(self.ax, self.scale, weight, is_continuous=bool(overlap.any()))


def within_groups(profile: xr.Dataset, scale: AxisScale) -> xr.Variable:
    """For each group and point, whether the point lies within the range of the group's rows. True without groups."""
    is_of_group = "group" in profile.coords and result_kind(profile) is not ResultKind.REGIONS
    if not is_of_group or "n" not in profile or scale.categorical:
        return xr.Variable("grid", np.ones(profile.sizes["grid"], bool))
    has_rows = profile["n"].transpose(..., "grid").variable > 0
    return has_rows.copy(data=np.apply_along_axis(first_to_last, -1, has_rows.values))


def total_by_point(profile: xr.Dataset, name: str) -> Array:
    """Over all groups."""
    return np.asarray(np.nansum(profile[name].transpose(..., "grid").values.reshape(-1, profile.sizes["grid"]), axis=0))


def curves_per_series(ds: xr.Dataset, aesthetics: Aesthetics, most: int) -> int:
    """Models and outputs that share a panel share its cap on individual curves."""
    return max(most // math.prod(ds.sizes[dim] for dim in aesthetics.dims if dim in ds["ice"].dims), 1)
