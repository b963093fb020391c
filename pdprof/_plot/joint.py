"""The figure of a joint profile: a heat map, or lines where one variable has a few categories."""

from dataclasses import replace
from typing import Any

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy

from pdprof._plot.aesthetics import Aesthetics, Where, combinations
from pdprof._plot.canvas import Canvas
from pdprof._plot.curves import HAIRLINE, draw_curve
from pdprof._plot.legend_layout import Entries, note
from pdprof._plot.limits import following_rows, mark_onward, notes_on_limits, set_y_limits
from pdprof._plot.naming import names_along, title
from pdprof._plot.options import PANEL_OPTIONS, PlotOptions
from pdprof._plot.scales import AxisScale, check_log_is_used
from pdprof._plot.sharing import drawn_on, set_up_x
from pdprof._plot.text import foreground, marker_size, points, text_inches
from pdprof._result.joint_grids import has_levels_along, joint_dims, variable_along
from pdprof._result.kinds import require
from pdprof._result.quantity import holds_only_effects, value_name
from pdprof._stats.arrays import Array

_MOST_LINES = 10
_NARROWEST_MAP = 1.4  # inches
_WIDE_CELL = 0.25  # of the axis
_NEAR, _NEAR_LIMITS = 1.2, (0.04, 0.07)  # of the axis, over the root of the number of rows; and its bounds
_ROUNDING = 1e-5  # of the mean prediction, in a model that computes in float32


def draw_joint(ds: xr.Dataset, options: PlotOptions) -> Figure:
    options.check_used_by("a joint profile", *PANEL_OPTIONS, "hue", "xscale", "limits")
    require(ds, "yhat", "n")
    if not joint_dims(ds):
        raise ValueError("plot() needs a joint profile with its grid, and this one's was selected away.")
    scales = {dim: _scale(ds, dim, options) for dim in joint_dims(ds)}
    check_log_is_used(options.xscale, scales.values())
    hue = next((dim for dim in scales if options.hue in (dim, variable_along(ds, dim))), None)
    if options.hue is not None and hue is None:
        raise ValueError(f"hue={options.hue!r} is not a variable of this joint profile.")
    # Any variables past the two drawn get panels, so those should be the ones with few points.
    drawn = sorted(sorted(scales, key=lambda dim: (dim != hue, -ds.sizes[dim]))[:2])
    few = [dim for dim in drawn if scales[dim].categorical and ds.sizes[dim] <= _MOST_LINES]
    if hue is None and len(drawn) == 2 and len(few) == 1 and not all(scales[dim].categorical for dim in drawn):
        hue = few[0]
    panels = list(combinations(ds, [str(dim) for dim in ds["yhat"].dims if dim not in drawn]))
    if hue is not None or len(drawn) == 1:
        along = next((dim for dim in drawn if dim != hue), drawn[0])
        return _lines(ds, panels, along, scales[along], hue if hue != along else None, options)
    return _heat_maps(ds, panels, {dim: scales[dim] for dim in drawn}, options)


def _scale(ds: xr.Dataset, dim: str, options: PlotOptions) -> AxisScale:
    rows = ds["n"].sum([other for other in ds["n"].dims if other != dim]).values
    scale = AxisScale.of(variable_along(ds, dim), ds[dim].values, has_levels_along(ds, dim), options.xscale, rows)
    scale = scale.named(ds[dim].attrs, options.labels, is_zoned="timezone" in ds[dim].attrs)
    if options.limits == "all":
        return scale
    by_group = ds["n"].sum([other for other in joint_dims(ds) if other != dim]).transpose(..., dim).values
    has_all_rows = "group" in ds.dims or "group" not in ds.coords
    return following_rows(scale, by_group.reshape(-1, len(rows)), np.zeros(0), has_all_rows)


def _near_rows(n: xr.DataArray, scales: dict[str, AxisScale]) -> xr.DataArray:
    """Which cells have rows, or lie among cells that do. Few rows leave many cells empty by chance alone."""
    reach = float(np.clip(_NEAR / np.sqrt(max(n.sum(list(scales)).max().item(), 1)), *_NEAR_LIMITS))
    nearness = (n > 0).astype(float)
    for dim, scale in scales.items():
        if not scale.categorical:  # levels have no neighbours
            places = scale.flat(scale.positions) / np.ptp(scale.span)
            kernel = np.exp(-0.5 * ((places[:, None] - places) / reach) ** 2)
            nearness = nearness.transpose(..., dim)
            nearness = nearness.copy(data=nearness.values @ kernel)
    return (nearness >= float(np.exp(-0.5))).transpose(*n.dims)


def _name(ds: xr.Dataset, options: PlotOptions) -> str:
    name = value_name(ds, options.labels, holds_only_effects(ds))
    return f"interaction {name}" if holds_only_effects(ds) else name


def _lines(
    ds: xr.Dataset, panels: list[Where], along: str, scale: AxisScale, hue: str | None, options: PlotOptions
) -> Figure:
    aesthetics = Aesthetics.choose(ds, [hue] if hue else [], replace(options, hue=None))
    size = scale.size(*options.panel_size(len(panels)))
    canvas = Canvas([size] * len(panels), options, options.share_values and "kind" not in ds.dims)
    is_near = _near_rows(ds["n"], {along: scale})
    curves: dict[Axes, list[tuple[AxisScale, Array, Any]]] = {ax: [] for ax in canvas.axes}
    for ax, panel, (width, _) in zip(canvas.axes, panels, canvas.sizes, strict=True):
        placed = set_up_x(ax, scale, width, with_missing=False)
        for where in combinations(ds, aesthetics.dims):
            y, style = ds["yhat"].isel(panel | where).values, aesthetics.style_of(where)
            draw_curve(
                ax, placed, placed.positions, y, is_near.isel(panel | where, missing_dims="ignore").values, style
            )
            curves[ax].append((placed, y, style.colour))
        drawn_on(ax).series += len(aesthetics.palette)
        canvas.title(ax, title(ds, panel, options.labels))
        sns.despine(ax=ax)
    for axes in canvas.panels_sharing_y if "kind" not in ds.dims else [[ax] for ax in canvas.axes]:
        set_y_limits(axes, np.concatenate([y[placed.in_view] for ax in axes for placed, y, _ in curves[ax]]), {})
    goes_on = sum(mark_onward(ax, *curve) for ax in canvas.axes for curve in curves[ax]) > 0
    canvas.label_rows(_name(ds, options))
    aesthetics.add_colour_bar(canvas, ds)
    names = {dim: names_along(ds, dim, options.labels) for dim in aesthetics.listed}
    entries = aesthetics.entries(names, not scale.categorical, scale.categorical)
    if not is_near.isel({along: scale.in_view}).all():
        entries.append(note("faded: no rows nearby"))
    if scale.stretch_ends.any():
        entries.append(note(HAIRLINE))
    canvas.legend(entries + notes_on_limits(goes_on, []))
    return canvas.figure


def _heat_maps(ds: xr.Dataset, panels: list[Where], scales: dict[str, AxisScale], options: PlotOptions) -> Figure:
    across, up = scales.values()
    plain_width, plain_height = options.panel_size(len(panels))
    width, height = across.size(plain_width, plain_height)
    if up.categorical:
        height += max(len(up.values) * 1.3 * points("small") / 72 + 0.6 - plain_height, 0)
    shares_scale = options.share_values and "kind" not in ds.dims
    beside = max(map(text_inches, up.level_names)) if up.categorical else 0.3
    beside += 0.9 / (options.columns(len(panels)) if shares_scale else 1)
    width = width + beside if options.width is None else max(width, beside + _NARROWEST_MAP)
    canvas = Canvas([(width, height)] * len(panels), options)
    # A few cases, or a grid away from the rows, would leave no surface to see if empty cells were blank.
    is_sparse = (ds["n"] > 0).sum(list(scales)).max() < max(min(ds.sizes[dim] for dim in scales), 2)
    is_near = _near_rows(ds["n"], scales)
    shown = ds["yhat"] if is_sparse else ds["yhat"].where(is_near)
    in_view = {
        dim: (scale.edges[1:] > scale.span[0]) & (scale.edges[:-1] < scale.span[1]) for dim, scale in scales.items()
    }
    noise = _ROUNDING * float(abs(ds["baseline"]).fillna(0).max()) if "baseline" in ds else 0.0
    entries: Entries = []
    for ax, panel, (width, height) in zip(canvas.axes, panels, canvas.sizes, strict=True):
        is_effect = holds_only_effects(ds.isel(panel))
        pool = (shown if shares_scale else shown.isel(panel)).isel(in_view).values
        known = pool[np.isfinite(pool)] if np.isfinite(pool).any() else np.zeros(1)
        norm = (
            CenteredNorm(0, max(np.abs(known).max(), noise) or 1) if is_effect else Normalize(known.min(), known.max())
        )
        colours = sns.color_palette(options.palette or ("RdBu_r" if is_effect else "viridis"), as_cmap=True)
        values = shown.isel(panel).transpose(*reversed(scales)).values
        edges = [scale.unflat(scale.edges) for scale in (across, up)]
        # Edges in each cell's own colour close the seams that PDF viewers show between cells.
        mesh = ax.pcolormesh(*edges, values, cmap=colours, norm=norm, edgecolors="face", linewidth=0.3)
        across.apply(ax, width - beside * (not canvas.borrowed), "x", margin=0)
        up.apply(ax, height * (1 if options.width else 1.6), "y", margin=0)
        ax.yaxis.set_inverted(up.categorical)
        ax.grid(False)
        has_rows = is_near.isel(panel, missing_dims="ignore").transpose(*reversed(scales)).values
        entries += _hatch_empty(ax, edges, values, has_rows) + _mark_sparse_points(ax, across, up, values)
        entries += notes_on_limits(_mark_onward_axes(ax, across, up), [], "surface")
        if is_effect and options.width is not None:
            entries += _mark_negative(ax, across, up, np.asarray(norm(values)))
        canvas.title(ax, title(ds, panel, options.labels))
        if not shares_scale or ax is canvas.axes[-1]:
            name = _name(ds if shares_scale else ds.isel(panel), options)
            canvas.colour_bar(mesh, canvas.axes if shares_scale else [ax], canvas.value_label(name, np.inf))
    canvas.legend(list({text: (mark, text) for mark, text in entries}.values()))
    return canvas.figure


def _hatch_empty(ax: Axes, edges: list[Array], values: Array, has_rows: Array) -> Entries:
    """Hatch the cells without rows, blank or coloured. In print, any plain grey would pass for a value."""
    is_blank = np.isnan(values)
    if has_rows.all() and not is_blank.any():
        return []
    style: dict[str, Any] = {"hatch": "////", "edgecolor": "0.7", "linewidth": 0}
    ax.patch.set(**style)
    if (is_coloured := ~has_rows & ~is_blank).any():
        ax.pcolor(*edges, np.ma.masked_where(~is_coloured, values), facecolor="none", alpha=0.5, **style)
    return [(Patch(facecolor=ax.get_facecolor(), **style), "no rows nearby")]


def _mark_onward_axes(ax: Axes, across: AxisScale, up: AxisScale) -> bool:
    """Put an arrowhead on each end of an axis past which the grid goes on, and say whether there is one."""
    ends = zip([*across.in_view[[0, -1]], *up.in_view[[0, -1]]], [0, 1, 0, 0], [0, 0, 0, 1], "<>v^", strict=True)
    cut = [(x, y, marker) for is_shown, x, y, marker in ends if not is_shown]
    style: dict[str, Any] = {"color": foreground(), "markersize": marker_size(5), "clip_on": False, "in_layout": False}
    for x, y, marker in cut:
        nudge = {"<": (-3, 0), ">": (3, 0), "v": (0, -3), "^": (0, 3)}[marker]
        ax.plot(x, y, marker=marker, transform=offset_copy(ax.transAxes, ax.figure.figure, *nudge, "points"), **style)
    return bool(cut)


def _mark_sparse_points(ax: Axes, across: AxisScale, up: AxisScale, values: Array) -> Entries:
    """A wide cell was computed at one point only."""
    is_shown = up.in_view[:, None] & across.in_view & ~np.isnan(values)
    rows, columns = np.nonzero((_is_wide(up)[:, None] | _is_wide(across)) & is_shown)
    if not len(rows):
        return []
    style: dict[str, Any] = {"linestyle": "none", "marker": "o", "color": "white", "markeredgecolor": "black"}
    style |= {"markersize": marker_size(2.5), "markeredgewidth": 0.4}
    ax.plot(across.positions[columns], up.positions[rows], clip_on=False, in_layout=False, **style)
    return [(Line2D([], [], **style), "where a wide cell was computed")]


def _is_wide(scale: AxisScale) -> Array:
    return np.asarray(scale.stretch_ends & (np.diff(scale.edges) > _WIDE_CELL * np.ptp(scale.span)))


def _mark_negative(ax: Axes, across: AxisScale, up: AxisScale, shades: Array) -> Entries:
    """In grey, the two ends of a diverging scale look alike. `shades` run from 0 to 1, with no effect in the middle."""
    rows, columns = np.nonzero(shades < 0.45)
    if not len(rows):
        return []
    x, y = (scale.unflat((scale.edges[1:] + scale.edges[:-1]) / 2) for scale in (across, up))
    inks = np.where(shades[rows, columns] < 0.2, "white", "black").tolist()
    ax.scatter(x[columns], y[rows], 5, inks, marker="_", linewidths=0.6)
    return [(Line2D([], [], linestyle="none", marker="_", color="black", markersize=3), "negative")]
