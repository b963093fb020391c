"""Actual against expected: a reliability chart, a lift chart, or both along a variable."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pdprof._plot.aesthetics import Aesthetics, Style, Where, combinations
from pdprof._plot.canvas import Canvas
from pdprof._plot.curves import isolated
from pdprof._plot.legend_layout import Entries, note
from pdprof._plot.limits import notes_on_limits
from pdprof._plot.naming import names_along, title
from pdprof._plot.options import PANEL_OPTIONS, PlotOptions
from pdprof._plot.scales import AxisScale
from pdprof._plot.sharing import drawn_on, set_up_x
from pdprof._plot.strip import GREY, draw_strip, make_room, strip_inches
from pdprof._plot.text import LITERAL, foreground, marker_size, wrapped
from pdprof._plot.wording import band_name, bars_name
from pdprof._result.band import with_own_bands
from pdprof._result.kinds import require
from pdprof._result.quantity import known_response, response_name, units_note
from pdprof._stats.arrays import Array
from pdprof._stats.lorenz import weighted_quantiles

_MOST_BINS = 300
_HEADROOM = 0.3  # of the points' range: how far intervals may stretch the axis before they run off it
_SMALL = 0.01  # of the weight: the ratio of a smaller bin may lie off the panel
_DOTS = "_actual"  # the label of the bins' dots
_DODGE = 0.4  # of a bin, shared by the series in it


@dataclass(frozen=True)
class _BinSeries:
    """One model, group and output, along the bins."""

    actual: Array
    expected: Array
    lower: Array
    upper: Array
    weight: Array
    is_ordered: Array  # False for levels and for missing values, which no line may join

    @classmethod
    def of(cls, ds: xr.Dataset, as_ratio: bool) -> Self:
        """`as_ratio` puts all values over the expected one."""

        def values(name: str) -> Array:
            return ds[name].values.astype(float) if name in ds else np.full(ds.sizes["bin"], np.nan)

        weight = np.where(np.isnan(values("actual")), 0, np.fmax(values("weight"), 0))
        # Combining models drops the edges of their own bins, which are all ordered.
        is_ordered = ds["left"].notnull().values if "left" in ds.coords else np.ones(ds.sizes["bin"], bool)
        if as_ratio:
            return cls(values("ratio"), np.ones(len(weight)), values("lower"), values("upper"), weight, is_ordered)
        actual, expected = values("actual"), values("expected")
        return cls(actual, expected, values("actual_lower"), values("actual_upper"), weight, is_ordered)


def draw_calibration(ds: xr.Dataset, options: PlotOptions) -> Figure:
    options.check_used_by("a calibration", *PANEL_OPTIONS, "hue", "limits", "ratio")
    require(ds, "actual", "expected", *(["ratio"] if options.ratio else []))
    ds = with_own_bands(_with_bins(ds))
    compared = [str(dim) for dim in ds["expected"].dims if dim not in ("output", "group", "bin")]
    dims = [*compared, *(dim for dim in ("output", "group") if dim in ds.dims)]
    is_reliability = "variable" not in ds["bin"].attrs and ds.attrs.get("target_type") == "probability"
    # Series that share a panel share its bars of weight, so groups get panels of their own.
    coloured = [dim for dim in dims if dim in compared or (dim == "output" and is_reliability)]
    aesthetics = Aesthetics.choose(ds, dims if options.hue else coloured[:1], options, unstyled=tuple(dims))
    panels = list(combinations(ds, [dim for dim in dims if dim != aesthetics.hue]))
    chart = (_Ratios if options.ratio else _Reliability if is_reliability else _AlongBins)(ds, aesthetics, options)
    for ax in options.axes[: len(panels)]:
        chart.check_room(ax)
    canvas = Canvas([chart.size(len(panels))] * len(panels), options, options.share_values)
    drawn = {}
    for ax, where, (inches, _) in zip(canvas.axes, panels, canvas.sizes, strict=True):
        drawn[ax] = [_BinSeries.of(ds.isel(where | member), options.ratio) for member in chart.members]
        sns.despine(ax=ax)
        make_room(ax)
        chart.draw(ax, drawn[ax], inches)
        drawn_on(ax).series += len(aesthetics.palette)
        canvas.title(ax, title(ds, where, options.labels))
    are_cut = [chart.set_limits(axes, [bins for ax in axes for bins in drawn[ax]]) for axes in canvas.panels_sharing_y]
    canvas.label_rows(chart.value_name())
    aesthetics.add_colour_bar(canvas, ds)
    notes = notes_on_limits(False, ["wide intervals"] if any(are_cut) else [])
    if sum(_mark_dots_beyond(ax) for ax in canvas.axes):
        notes.append(note("arrowheads: small bins that lie off the panel"))
    canvas.legend([*chart.entries(), note(bars_name(ds.attrs, options.labels)), *notes])
    return canvas.figure


def _with_bins(ds: xr.Dataset) -> xr.Dataset:
    if "bin" not in ds.coords or ds["bin"].ndim != 1 or not ds["actual"].notnull().any():
        raise ValueError("plot() needs a calibration with its bins. Select a list of them, as in .isel(bin=[0, 1]).")
    if ds["bin"].dims != ("bin",):
        ds = ds.swap_dims({ds["bin"].dims[0]: "bin"})
    if "variable" in ds["bin"].attrs and ds["label"].ndim > 1:
        raise ValueError(
            "These calibrations have different bins, which cannot share an axis. Give them the same edges with "
            "bins=[...], or make one of all the rows with by=."
        )
    if ds.sizes["bin"] > _MOST_BINS:
        raise ValueError(
            f"The figure would have {ds.sizes['bin']:,} bins, and the limit is {_MOST_BINS}. "
            "Pool the small ones with calibration's min_rows=, or select some with .isel(bin=...)."
        )
    is_shown = ds["actual"].notnull().any([dim for dim in ds["actual"].dims if dim != "bin"])
    return ds.isel(bin=is_shown.values)


@dataclass(frozen=True)
class _Chart:
    ds: xr.Dataset
    aesthetics: Aesthetics
    options: PlotOptions

    @property
    def members(self) -> list[Where]:
        """The series in each panel."""
        return list(combinations(self.ds, self.aesthetics.dims))

    def size(self, panels: int) -> tuple[float, float]:
        width, height = self.options.panel_size(panels)
        return width, height + (strip_inches() if panels > 1 and self.options.height is None else 0)

    def check_room(self, ax: Axes) -> None:
        """Raise if what the user's axes hold would be misread beside this."""

    def value_name(self) -> str:
        ds, labels = self.ds, self.options.labels
        if ds.attrs.get("target_type") != "probability":
            return response_name(ds.attrs, labels) + units_note(ds.attrs)
        response = labels(known_response(ds.attrs) or "events")
        if "output" not in ds.coords:
            return f"share of {response}"
        return (
            "share of the class"
            if ds["output"].ndim
            else f"share of {response} = {labels(ds['output'].item(), of='output')}"
        )

    def dots_name(self) -> str:
        return self.options.labels("actual")

    def values_in_view(self, bins: _BinSeries) -> Array:
        """What the y axis must show of a series."""
        return np.append(bins.actual, bins.expected)

    def actual_name(self) -> str:
        units = "clusters" if "cluster" in self.ds.attrs else "rows"
        name = self.dots_name()
        return f"{name} ({band_name(self.ds.attrs.get('ci'), units, '')})" if "actual_lower" in self.ds else name

    def series_entries(self, lines: bool) -> Entries:
        """An entry for each series, and a note on their dots; or, for a single series, an entry for its dots."""
        if self.aesthetics.hue is None:
            return [(self.aesthetics.handle({}, True, lines=False, markers=True), self.actual_name())]
        named = self.aesthetics.entries(self.names(), lines=lines, markers=True)
        return [*named, note(f"dots: {self.options.labels(self.actual_name())}")]

    def names(self) -> dict[str, list[str]]:
        return {dim: names_along(self.ds, dim, self.options.labels) for dim in self.aesthetics.listed}

    def set_limits(self, axes: list[Axes], series: list[_BinSeries]) -> bool:
        """Say whether an interval runs off the panel, as one of a few rows may, rather than flatten the rest."""
        points = np.concatenate([self.values_in_view(bins) for bins in series])
        ends = np.concatenate([points, *([bins.lower, bins.upper] for bins in series)], axis=None)
        if not np.isfinite(points).any():
            return False
        widths = np.concatenate([bins.upper - bins.lower for bins in series])
        usual = weighted_quantiles(
            np.nan_to_num(widths), np.concatenate([bins.weight for bins in series]), np.array(0.75)
        )
        reach = max(_HEADROOM * (np.nanmax(points) - np.nanmin(points)), 1.5 * usual)
        reach = np.inf if self.options.limits == "all" else reach
        low, high = max(np.nanmin(ends), np.nanmin(points) - reach), min(np.nanmax(ends), np.nanmax(points) + reach)
        margin = 0.04 * (high - low) or 0.05 * abs(high) or 0.05
        for ax in axes:
            ax.set_ylim(low - margin, high + margin)
        return bool(np.nanmin(ends) < low - margin or np.nanmax(ends) > high + margin)


def _draw_actual(ax: Axes, x: Array, series: _BinSeries, style: Style) -> None:
    ax.vlines(x, series.lower, series.upper, color=style.colour, linewidth=1, alpha=0.7, zorder=2)
    ax.plot(
        x,
        series.actual,
        color=style.colour,
        marker=style.marker,
        markersize=marker_size(),
        linestyle="",
        zorder=4,
        label=_DOTS,
    )


def _mark_dots_beyond(ax: Axes) -> bool:
    """Put an arrowhead at the panel's edge for each dot beyond it, and say whether there is any."""
    (low, high), is_marked = sorted(ax.get_ylim()), False
    for dots in [line for line in ax.lines if line.get_label() == _DOTS]:
        x, y = np.asarray(dots.get_xydata()).T
        for is_beyond, edge, marker in ((y < low, 0, "v"), (y > high, 1, "^")):
            if is_beyond.any():
                ax.plot(
                    x[is_beyond], np.full(is_beyond.sum(), edge), marker, color=dots.get_color(),
                    markersize=marker_size(), transform=ax.get_xaxis_transform(), clip_on=False,
                )  # fmt: skip
                is_marked = True
    return is_marked


class _Reliability(_Chart):
    """Each bin's share of events against its mean probability."""

    def draw(self, ax: Axes, series: list[_BinSeries], inches: float) -> None:
        for where, bins in zip(self.members, series, strict=True):
            style = self.aesthetics.style_of(where)
            ax.plot(bins.expected, bins.actual, color=style.colour, linestyle=style.dashes, linewidth=0.8, zorder=3)
            _draw_actual(ax, bins.expected, bins, style)
        low, high = float(self.ds["expected"].min()), float(self.ds["expected"].max())
        span = high - low or 0.1
        ax.axline((0, 0), slope=1, color=GREY, linewidth=1, zorder=1)
        ax.set_xlim(low - 0.05 * span, high + 0.05 * span)
        centres, weight = np.concatenate([[bins.expected, bins.weight] for bins in series], axis=1)
        if (held := weight > 0).any():
            draw_strip(ax, centres[held] - span / 200, centres[held] + span / 200, weight[held])
        ax.locator_params(nbins=5)
        ax.set_xlabel(wrapped("mean predicted probability", inches - 0.3), **LITERAL)

    def entries(self) -> Entries:
        return [*self.series_entries(lines=True), note("grey line: perfect calibration")]


class _AlongBins(_Chart):
    """Bins side by side: those of a variable, or from the lowest predictions to the highest."""

    @property
    def scale(self) -> AxisScale:
        variable, labels = self.ds["bin"].attrs.get("variable"), self.options.labels
        if variable is None:
            return AxisScale.of("bin, from low to high prediction", self.ds["bin"].values + 1, True, "linear")
        return AxisScale.of(variable, self.ds["label"].values, True, "linear").named({}, labels)

    @property
    def shares_actual(self) -> bool:
        """Whether a panel's series all have the same actual value in each bin."""
        if self.aesthetics.skipped:  # the dots in the foreground's colour are an earlier result's
            return False
        hue, actual = self.aesthetics.hue, self.ds["actual"].variable
        if hue is None:
            return True
        first = actual.isel({hue: 0}, missing_dims="ignore").set_dims(actual.sizes)
        return "variable" in self.ds["bin"].attrs and np.allclose(actual, first, rtol=1e-9, atol=0, equal_nan=True)

    def check_room(self, ax: Axes) -> None:
        earlier = drawn_on(ax).scale
        is_binned = "variable" in self.ds["bin"].attrs and bool(self.ds["left"].notnull().any())
        if is_binned and earlier and ax.has_data() and not set(self.scale.level_names) <= set(earlier.level_names):
            raise ValueError(
                "These axes show other bins, and the two sets would be drawn side by side as one scale. Give both "
                "calibrations the same edges with bins=[...], or make one with a dict of models or by=."
            )

    def size(self, panels: int) -> tuple[float, float]:
        return self.scale.size(*super().size(panels))

    def draw(self, ax: Axes, series: list[_BinSeries], inches: float) -> None:
        x = set_up_x(ax, self.scale, inches, with_missing=False).positions
        shifts = _DODGE * ((np.arange(len(series)) + 0.5) / len(series) - 0.5) + 0.15 * min(self.aesthetics.skipped, 2)
        for where, bins, shift in zip(self.members, series, shifts, strict=True):
            style, places = self.aesthetics.style_of(where), x if self.shares_actual else x + shift
            self._draw_expected(ax, places, bins, style, 0.38 if self.shares_actual else _DODGE / len(series) / 2 + 0.1)
            if not self.shares_actual:
                _draw_actual(ax, places, bins, style)
        if self.shares_actual:
            # Each model leaves its own scatter about the same actual values. The widest is shown.
            lower, upper = (
                np.fmin.reduce([bins.lower for bins in series]),
                np.fmax.reduce([bins.upper for bins in series]),
            )
            _draw_actual(ax, x, replace(series[0], lower=lower, upper=upper), Style(foreground(), "-", "o"))
        if (weight := np.sum([bins.weight for bins in series], axis=0)).any():
            draw_strip(ax, x - 0.35, x + 0.35, weight)

    def _draw_expected(self, ax: Axes, x: Array, series: _BinSeries, style: Style, half: float) -> None:
        """A line through ordered bins, and a dash across any other."""
        joined = np.where(series.is_ordered, series.expected, np.nan)
        ax.plot(x, joined, color=style.colour, linestyle=style.dashes, zorder=3)
        alone = isolated(joined) | (~series.is_ordered & ~np.isnan(series.expected))
        ends = x[alone] - half, x[alone] + half
        ax.hlines(series.expected[alone], *ends, color=style.colour, linestyle=style.dashes, zorder=3)

    def entries(self) -> Entries:
        actual = (Line2D([], [], color=foreground(), marker="o", ms=marker_size(), linestyle=""), self.actual_name())
        if self.aesthetics.hue is None:
            expected = (self.aesthetics.handle({}, True, lines=True, markers=False), "expected")
            return [*([actual] if self.shares_actual else self.series_entries(lines=False)), expected]
        lines = note(f"lines: {self.options.labels('expected')}")
        if self.shares_actual:
            return [actual, *self.aesthetics.entries(self.names(), lines=True, markers=False), lines]
        return [*self.series_entries(lines=True), lines]


class _Ratios(_AlongBins):
    """Actual over expected in each bin, about a line at 1."""

    @property
    def shares_actual(self) -> bool:
        return False

    def value_name(self) -> str:
        return f"{self.options.labels('actual')} / {self.options.labels('expected')}"

    def dots_name(self) -> str:
        return self.value_name()

    def values_in_view(self, bins: _BinSeries) -> Array:
        """Of a small bin, only the point of its interval that is nearest to 1."""
        nearest = np.clip(1, bins.lower, bins.upper)
        may_run_off = (bins.weight < _SMALL * bins.weight.sum()) & np.isfinite(nearest)
        return np.append(np.where(may_run_off, nearest, bins.actual), 1)

    def _draw_expected(self, ax: Axes, x: Array, series: _BinSeries, style: Style, half: float) -> None:
        ax.axhline(1, color=GREY, linewidth=1, zorder=1)

    def entries(self) -> Entries:
        return self.series_entries(lines=False)
