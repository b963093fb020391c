"""One variable's contribution against its value, with a dot for each case."""

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.figure import Figure

from pdprof._plot.aesthetics import colours, combinations
from pdprof._plot.canvas import Canvas
from pdprof._plot.contribution_rows import DARK, Player, error_notes, quantity, reference_notes, thinned
from pdprof._plot.limits import is_wild, notes_on_wild_points
from pdprof._plot.naming import title
from pdprof._plot.options import PANEL_OPTIONS, PlotOptions
from pdprof._plot.scales import AxisScale, check_log_is_used
from pdprof._plot.text import marker_size
from pdprof._result.case_values import ValueType
from pdprof._stats.arrays import Array

_JITTER = 0.28  # of the distance between levels
_MOST_LEVELS = 120
_WITH_LEVELS = (ValueType.CATEGORY, ValueType.ORDERED)


def draw_dependence(ds: xr.Dataset, options: PlotOptions) -> Figure:
    options.check_used_by("one variable's contributions", *PANEL_OPTIONS, "xscale", "limits")
    labels = options.labels
    drawn, dots_note = thinned(ds)
    player, wild = Player.at(ds, 0, labels), np.zeros(drawn.sizes["row"], bool)
    if options.limits == "rows" and player.type not in _WITH_LEVELS:
        values = drawn["row_value"].transpose("row", ...).values
        wild[:] = is_wild(values).reshape(len(values), -1).any(axis=1)
    drawn = drawn.isel(row=~wild)
    scale, places = _scale_and_places(drawn, player, options)
    check_log_is_used(options.xscale, [scale])
    has_gaps = bool(places.isnull().any())
    panels = list(combinations(ds, list(map(str, ds["contribution"].dims[:-2]))))
    size = scale.size(*options.panel_size(len(panels)), with_missing=has_gaps)
    canvas = Canvas([size] * len(panels), options, sharey=options.share_values)
    colour = DARK if options.palette is None else colours(1, options.palette)[0]
    jitter = np.random.default_rng(0).uniform(-1, 1, drawn.sizes["row"])
    is_crowded = drawn.sizes["row"] > 200
    for ax, where, (inches, _) in zip(canvas.axes, panels, canvas.sizes, strict=True):
        x = places.isel(where, missing_dims="ignore").values[:, 0]
        missing_at = scale.apply(ax, inches, with_missing=has_gaps)
        spread = _JITTER if scale.categorical else 0.03 * np.ptp(scale.span)
        at_gap = scale.unflat(scale.flat(missing_at) + spread * jitter)
        x = np.where(np.isnan(x), at_gap, x + spread * jitter if scale.categorical else x)
        ax.axhline(0, color="0.5", linewidth=0.7, zorder=1)
        ax.scatter(
            x, drawn["contribution"].isel(where).values[:, 0], s=marker_size(3 if is_crowded else 4.5) ** 2,
            color=colour, alpha=0.45 if is_crowded else 0.8, linewidths=0, zorder=2,
        )  # fmt: skip
        sns.despine(ax=ax)
        canvas.title(ax, title(ds, where, labels))
    named = ds.drop_vars("output") if "output" in ds.dims else ds
    canvas.label_rows(f"contribution to {quantity(named, labels)}")
    canvas.legend([*dots_note, *notes_on_wild_points(int(wild.sum())), *error_notes(ds), *reference_notes(ds, labels)])
    return canvas.figure


def _scale_and_places(ds: xr.Dataset, player: Player, options: PlotOptions) -> tuple[AxisScale, xr.Variable]:
    """The axis, and where each case lies on it: NaN for a gap."""
    numbers = ds["row_value"].values
    is_known = np.isfinite(numbers)
    has_levels = player.type in _WITH_LEVELS
    if has_levels:
        texts = ds["row_label"].values[is_known].astype(str)
        grid = np.array(list(dict.fromkeys(texts[np.argsort(numbers[is_known], kind="stable")])))
        if len(grid) > _MOST_LEVELS:
            raise ValueError(
                f"{player.name!r} has {len(grid):,} levels among the cases, and a figure can name {_MOST_LEVELS}. "
                "Select fewer cases, or use to_frame()."
            )
        values, counts = texts, None
    else:
        values = _in_own_type(numbers[is_known], player.type)
        grid, counts = np.unique(values, return_counts=True)
    scale = AxisScale.of(player.name, grid, has_levels, options.xscale, counts)
    scale = scale.named({"long_name": player.shown, "units": player.units}, options.labels)
    places = np.where(np.isinf(numbers), numbers, np.nan)  # an infinite value is no gap, and has no place
    places[is_known] = scale.locate(values)
    return scale, xr.Variable(ds["row_value"].dims, places)


def _in_own_type(numbers: Array, value_type: ValueType) -> Array:
    if value_type is ValueType.DATE:
        return np.round(numbers * 86400e6).astype("M8[us]")
    if value_type is ValueType.DURATION:
        return np.round(numbers * 1e6).astype("m8[us]")
    is_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if is_whole else numbers
