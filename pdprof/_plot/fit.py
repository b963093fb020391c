"""Observed against predicted."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

from pdprof._plot.aesthetics import colours
from pdprof._plot.canvas import Canvas, check_panels
from pdprof._plot.legend_layout import Entries, note
from pdprof._plot.limits import is_wild, notes_on_wild_points
from pdprof._plot.naming import names_along
from pdprof._plot.options import PlotOptions
from pdprof._plot.text import LITERAL, foreground, marker_size, wrapped
from pdprof._result.layout import Axis, coordinates
from pdprof._result.quantity import response_name
from pdprof._result.user_labels import Labels
from pdprof._scores.fit import Paired
from pdprof._stats.arrays import Array
from pdprof._stats.moments import Moments, Numbers

_MOST_POINTS = 3_000
_MOST_STRIPES = 15
_MOST_BINS, _LEAST_BIN_ROWS = 20, 5


@dataclass(frozen=True)
class _FitPanel:
    """One panel's rows."""

    heading: str
    predicted: Array
    observed: Array
    weights: Array
    r: float
    r2: float

    def without_wild_rows(self) -> "_FitPanel":
        kept = ~(is_wild(self.predicted) | is_wild(self.observed))
        return replace(self, predicted=self.predicted[kept], observed=self.observed[kept], weights=self.weights[kept])


def draw_fit(paired: Paired, options: PlotOptions) -> Figure:
    clouds = _clouds(paired, options.labels)
    height = options.height or (4.0 if len(clouds) == 1 else 3.2)
    size = (height * 1.1, height) if options.width is None else options.panel_size(len(clouds))
    canvas = Canvas([size] * len(clouds), options, options.share_values)
    point_colour, line_colour = colours(2, options.palette)
    is_binned = _has_stripes(paired.observed) or (paired.exposure is not None and (paired.observed == 0).mean() > 0.1)
    as_density = not is_binned and max(len(cloud.observed) for cloud in clouds) > _MOST_POINTS
    draw_rows = _binned_means if is_binned else _density if as_density else _points
    name = response_name({"response": paired.target, "exposure": paired.exposure}, options.labels, unknown="").strip()
    entries: Entries = [
        (Line2D([], [], color=foreground(), linestyle="--", linewidth=1), "identity line (R²)"),
        (Line2D([], [], color=line_colour), "line of observed on predicted (r)"),
    ]
    wild_points = 0
    for ax, cloud, (width, _) in zip(canvas.axes, clouds, canvas.sizes, strict=True):
        if len(cloud.observed):
            drawn = cloud if is_binned or options.limits == "all" else cloud.without_wild_rows()
            wild_points += len(cloud.observed) - len(drawn.observed)
            shown = draw_rows(ax, drawn, point_colour)
            _lines(ax, cloud, np.array([shown.min(), shown.max()]), line_colour)
        scores = ", ".join(_score(symbol, value) for symbol, value in (("r", cloud.r), ("R²", cloud.r2)))
        canvas.title(ax, f"{cloud.heading}\n{scores}".strip())
        ax.set_xlabel(wrapped(f"predicted {name}".strip(), width - 0.3), **LITERAL)
        ax.locator_params(nbins=int(np.clip(1.5 * width, 2, 5)))
        sns.despine(ax=ax)
    canvas.label_rows(f"{'mean observed' if is_binned else 'observed'} {name}".strip())
    if is_binned:
        entries.append((Line2D([], [], color=point_colour, marker="o", linestyle="none"), "means of bins of rows"))
        if np.ptp(paired.weights):
            entries.append(note("area of marks: weight"))
    if as_density:
        entries.append((Patch(color=point_colour), "darker: more rows"))
    canvas.legend(entries + notes_on_wild_points(wild_points))
    return canvas.figure


def _clouds(paired: Paired, labels: Labels) -> list[_FitPanel]:
    names = [""] if paired.names is None else [labels(name) for name in paired.names]
    groups = [""] if paired.groups is None else _group_names(paired.groups, labels)
    check_panels(len(groups) * len(names))
    clouds = []
    for code, group in enumerate(groups):
        rows = paired.codes == code
        for name, predicted, r, r2 in zip(names, paired.predicted, paired.r[code], paired.r2[code], strict=True):
            heading = ", ".join(filter(None, [name, group]))
            clouds.append(_FitPanel(heading, predicted[rows], paired.observed[rows], paired.weights[rows], r, r2))
    return clouds


def _group_names(groups: pd.Index, labels: Labels) -> list[str]:
    by = ", ".join(map(str, groups.names))
    return names_along(xr.Dataset(coords=coordinates({"group": Axis(groups)}), attrs={"by": by}), "group", labels)


def _score(symbol: str, value: float) -> str:
    return f"{symbol} undefined" if np.isnan(value) else f"{symbol} = {round(value, 3):g}"


def _has_stripes(observed: Array) -> bool:
    """Whether a few values take most rows, as with two classes, small counts or a heap of zeros."""
    shares = np.unique(observed, return_counts=True)[1] / len(observed)
    effective_values = 1 / np.sum(shares**2)
    return bool(effective_values <= _MOST_STRIPES and len(observed) >= max(4 * effective_values, 2 * _LEAST_BIN_ROWS))


def _lines(ax: Axes, cloud: _FitPanel, ends: Array, colour: ColorType) -> None:
    """Observed is regressed on predicted: the other way round, even a calibrated model has a slope under 1."""
    moments = Moments.of([Numbers(cloud.predicted), Numbers(cloud.observed)], cloud.weights)
    (mean_x, mean_y), (sd_x, sd_y) = moments.mean[:, 0], moments.sd[:, 0]
    slope = moments.r[0, 1] * sd_y / sd_x if sd_x and sd_y else 0.0
    identity = ends if sd_x else np.array([min(ends[0], cloud.observed.min()), max(ends[1], cloud.observed.max())])
    ax.plot(identity, identity, color=foreground(), linestyle="--", linewidth=1, zorder=2.1)
    # Wild rows pull this line too, so it must not set the limits.
    ax.add_artist(Line2D(ends, mean_y + slope * (ends - mean_x), color=colour))


# Each of these returns the predictions that it shows.


def _points(ax: Axes, cloud: _FitPanel, colour: ColorType) -> Array:
    opacity = float(np.clip(12 / np.sqrt(len(cloud.predicted)), 0.25, 1))
    ax.scatter(cloud.predicted, cloud.observed, marker_size(4) ** 2, color=colour, alpha=opacity, linewidths=0)
    return cloud.predicted


def _density(ax: Axes, cloud: _FitPanel, colour: ColorType) -> Array:
    bins = int(np.clip(np.sqrt(len(cloud.predicted)), 10, 60))
    totals, across, up = np.histogram2d(cloud.predicted, cloud.observed, bins, weights=cloud.weights)
    light, dark = (sns.set_hls_values(colour, l=lightness) for lightness in (0.85, 0.12))
    shades = sns.blend_palette([light, colour, dark], as_cmap=True)
    ax.pcolormesh(across, up, np.ma.masked_equal(totals.T, 0), cmap=shades, norm="log")
    ax.use_sticky_edges = False
    return cloud.predicted


def _binned_means(ax: Axes, cloud: _FitPanel, colour: ColorType) -> Array:
    bins = _bins(cloud.predicted)
    weight = np.bincount(bins, cloud.weights)
    x, y = (np.bincount(bins, cloud.weights * values) / weight for values in (cloud.predicted, cloud.observed))
    area = marker_size(6) ** 2 * np.maximum(weight / weight.max(), 0.1)
    ax.scatter(x, y, area, color=colour, linewidths=0, zorder=3)
    return x


def _bins(predicted: Array) -> Array:
    """About as many rows in each. Equal predictions stay together, and no bin is so small as to show a row."""
    _, value, counts = np.unique(predicted, return_inverse=True, return_counts=True)
    rows, so_far = len(predicted), np.cumsum(counts)
    wanted = int(np.clip(np.sqrt(rows) / 2, 2, _MOST_BINS))
    cuts = [0]
    for cut in so_far[np.searchsorted(so_far, rows * np.arange(1, wanted) / wanted)].tolist():
        if min(cut - cuts[-1], rows - cut) >= _LEAST_BIN_ROWS:
            cuts.append(cut)
    return np.searchsorted(cuts, so_far)[value] - 1
