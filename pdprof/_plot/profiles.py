"""The figure of one-variable profiles."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdprof._inputs.rows import sample_positions
from pdprof._plot.aesthetics import Aesthetics, Where, combinations, kinds_of, with_column_as_dimension
from pdprof._plot.canvas import MOST_PANELS, Canvas, check_panels
from pdprof._plot.drawable import drawable, within_regions
from pdprof._plot.legend import legend_entries
from pdprof._plot.legend_layout import note
from pdprof._plot.limits import following_rows, notes_on_limits, set_y_limits, stop_at_view, tick_ratios
from pdprof._plot.marks import MOST_CASES, OWN_VALUES, Marks, curves_per_series, total_by_point, within_groups
from pdprof._plot.naming import title
from pdprof._plot.options import PANEL_OPTIONS, PlotOptions
from pdprof._plot.ordering import given_order
from pdprof._plot.scales import AxisScale, check_log_is_used
from pdprof._plot.sharing import AT_MISSING, drawn_on, is_in_use, set_up_x
from pdprof._plot.strip import GREY, make_room
from pdprof._result.importance import importance
from pdprof._result.quantity import value_name
from pdprof._result.reading import grid_dim, is_categorical, one_variable, open_profile, variable_names, with_own_rows
from pdprof._result.transformed import ZERO_ATTR, Transform
from pdprof._stats.arrays import Array

_LIGHT = 0.25  # of the median weight of a point: a mean of fewer rows may lie off the panel
_RATIO_TICKS = 6


@dataclass(frozen=True)
class _ProfilePanel:
    profile: xr.Dataset
    where: Where
    scale: AxisScale
    rows: Array  # the positions of the individual curves to draw
    has_cases: bool  # those are few, and each one's own value is to stand out
    holds_ratios: bool
    has_rows: Array  # for each point, whether it lies among the rows of any group

    @property
    def with_missing(self) -> bool:
        if self.has_cases and pd.isna(self.profile["row_value"].values).any():
            return True
        return "yhat_missing" in self.profile and bool(np.isfinite(self.profile["yhat_missing"]).any())


def draw_profiles(ds: xr.Dataset, options: PlotOptions) -> Figure:
    options.check_used_by("profiles", *PANEL_OPTIONS, "hue", "xscale", "limits", "max_curves")
    ds = open_profile(ds, "plot()")
    if ds.attrs.get("versus") == "group" and ds.sizes.get("group") == 1 and ds.sizes.get("model", 1) > 1:
        ds = ds.isel(group=0)  # the note names it, which leaves both colour and dashes to the models
    shown = drawable(with_column_as_dimension(ds, options.hue))
    ds = shown.ds
    dims = [str(dim) for dim in ds["yhat"].dims if dim not in ("variable", grid_dim(ds))]
    unstyled = ds["ice"].dims if "ice" in ds else ()
    if _has_crowded_bands(ds, options):
        unstyled, options = (*unstyled, "model", "group"), replace(options, hue=options.hue or "group")
    aesthetics = Aesthetics.choose(ds, dims, options, unstyled=unstyled)
    if options.ax is None and options.col_wrap is None and [ds.sizes[dim] for dim in aesthetics.facets] == [2]:
        options = replace(options, col_wrap=2)  # so that each variable has a row
    names = variable_names(ds) if given_order(options, "variable") else _most_important_first(ds)
    check_panels(len(names) * math.prod(ds.sizes[dim] for dim in aesthetics.facets))
    panels = [panel for name in names for panel in _panels(ds, name, aesthetics, options)]
    check_log_is_used(options.xscale, [panel.scale for panel in panels])
    sizes = [panel.scale.size(*options.panel_size(len(panels)), panel.with_missing) for panel in panels]
    canvas = Canvas(sizes, options, options.share_values)
    # Axes that the user has drawn on, or given limits or a scale, keep their scale.
    is_log = _holds_ratios(ds) and not any(is_in_use(ax, "y") or ax.get_yscale() != "linear" for ax in canvas.axes)
    if is_log:
        for ax in canvas.axes:
            ax.set_yscale("log")
    drawn, values = {}, {}
    for ax, panel, (width, _) in zip(canvas.axes, panels, canvas.sizes, strict=True):
        drawn[ax] = _draw_panel(ax, panel, width, aesthetics)
        values[ax] = _values_in_view(panel, drawn[ax].scale)
        canvas.title(ax, title(ds, panel.where, options.labels))
    cut_off = []
    for axes in canvas.panels_sharing_y:
        pooled = {name: np.concatenate([values[ax][name] for ax in axes]) for name in values[axes[0]]}
        firm = pooled.pop("curves")
        cut_off += set_y_limits(axes, firm, pooled if options.limits == "rows" else None)
    if is_log:
        for ax in canvas.axes:
            tick_ratios(ax.yaxis, _RATIO_TICKS)
    goes_on = sum(marks.onward() for marks in drawn.values()) > 0
    name = value_name(ds, options.labels, is_effect=kinds_of(ds) == ["accumulated"] and not shown.lift)
    canvas.label_rows(f"computed from {name}" if shown.lost_band and "lower" not in ds else name)
    aesthetics.add_colour_bar(canvas, ds)
    entries = legend_entries(shown, aesthetics, [marks.scale for marks in drawn.values()], options)
    if any(marks.passes_a_groups_rows for marks in drawn.values()):
        entries.append(note("faded: outside the group's data"))
    canvas.legend(entries + notes_on_limits(goes_on, cut_off))
    return canvas.figure


def _has_crowded_bands(ds: xr.Dataset, options: PlotOptions) -> bool:
    """Whether the bands of both models and groups would blend in one panel, and there are panels to part them."""
    models, groups = ds.sizes.get("model", 1), ds.sizes.get("group", 1)
    if "lower" not in ds or min(models, groups) < 2 or options.hue not in (None, "model", "group"):
        return False
    series = math.prod(size for dim, size in ds["yhat"].sizes.items() if dim not in ("variable", grid_dim(ds)))
    panels = len(variable_names(ds)) * series // (models if options.hue == "model" else groups)
    return panels <= (MOST_PANELS if options.ax is None else len(options.axes))


def _holds_ratios(ds: xr.Dataset) -> bool:
    """Whether 1 means no effect. Centring or arithmetic may have moved ratios since they were made."""
    return Transform.of(ds) is Transform.RATIO and not (ds["yhat"] <= 0).any()


def _panels(ds: xr.Dataset, name: str, aesthetics: Aesthetics, options: PlotOptions) -> list[_ProfilePanel]:
    profile = one_variable(ds, name).isel(variable=0)
    if name != "variable" and (levels := given_order(options, name)):
        profile = profile.isel(grid=levels)
    count, most = ds.sizes["row"] if "ice" in ds else 0, options.max_curves
    most = curves_per_series(ds, aesthetics, most) if count else most
    scale = _scale(profile, name, options, has_all_curves=0 < count <= most)
    profile = within_regions(profile, scale)
    has_rows = within_groups(profile, scale).values.reshape(-1, profile.sizes["grid"]).any(axis=0)
    panels = []
    for where in combinations(ds, aesthetics.facets):
        part = with_own_rows(profile.isel(where))
        rows = sample_positions(part.sizes["row"], most, seed=0) if count else np.arange(0)
        panels.append(
            _ProfilePanel(
                part,
                where,
                scale,
                rows,
                has_cases=0 < count <= MOST_CASES,
                holds_ratios=_holds_ratios(ds),
                has_rows=np.asarray(has_rows),
            )
        )
    return panels


def _scale(profile: xr.Dataset, name: str, options: PlotOptions, has_all_curves: bool) -> AxisScale:
    """Unless the individual curves are a sample, each one's own value is in view."""
    weight = total_by_point(profile, "weight") if "weight" in profile else None
    scale = AxisScale.of(name, profile["grid"].values, is_categorical(profile), options.xscale, weight)
    scale = scale.named(profile["grid"].attrs, options.labels, is_zoned="timezone" in profile.coords)
    if scale.categorical:
        return scale
    cases = scale.locate(profile["row_value"].values) if has_all_curves else np.zeros(0)
    cases = cases[np.isfinite(cases) & ((cases > 0) | (not scale.is_log))]
    if 0 < len(cases) <= MOST_CASES:  # a new case may lie beyond the grid
        scale = replace(scale, reach=(cases.min(), cases.max()))
    if weight is None or options.limits == "all":
        return scale
    by_group = np.nan_to_num(profile["weight"].transpose(..., "grid").values.reshape(-1, len(weight)))
    return following_rows(scale, by_group, cases, has_all_rows="group" in profile.dims or "group" not in profile.coords)


def _draw_panel(ax: Axes, panel: _ProfilePanel, width: float, aesthetics: Aesthetics) -> Marks:
    profile = panel.profile
    if "weight" in profile:
        make_room(ax)
    marks = Marks(ax, profile, set_up_x(ax, panel.scale, width, panel.with_missing), aesthetics)
    earlier = {*ax.lines, *ax.collections}
    marks.curves()
    if len(panel.rows):
        marks.individual(panel.rows, panel.has_cases)
    if "observed" in profile:
        marks.observed()
    if drawn_on(ax).with_missing and not marks.scale.in_view[-1]:
        added = {*ax.lines, *ax.collections} - earlier
        stop_at_view(ax, marks.scale, [mark for mark in added if mark.get_label() not in (AT_MISSING, OWN_VALUES)])
    if "versus" in profile.attrs:
        marks.no_difference()
    elif panel.holds_ratios:
        ax.axhline(1, color=GREY, linewidth=0.7, zorder=1)
    if "weight" in profile:
        marks.strip()
    drawn_on(ax).series += len(aesthetics.palette)
    sns.despine(ax=ax)
    return marks


def _values_in_view(panel: _ProfilePanel, scale: AxisScale) -> dict[str, Array]:
    """Under "curves", all that the y axis must show. The rest may run off it, and are named for a note that says so."""
    profile = panel.profile.isel(grid=scale.in_view)
    is_sample = "ice" in profile and len(panel.rows) < profile.sizes["row"]
    profile = profile.isel(row=panel.rows) if "ice" in profile else profile
    is_light = xr.DataArray(False)
    if "observed_weight" in profile and not scale.categorical and (weight := profile["observed_weight"]).any():
        is_light = weight < _LIGHT * weight.where(weight > 0).median()

    def values(*names: str, where: xr.DataArray | bool = True) -> Array:
        return np.concatenate([[], *(profile[name].where(where).values.ravel() for name in names if name in profile)])

    level = [profile.attrs.get(ZERO_ATTR, 0.0)] if "versus" in profile.attrs else [1.0] if panel.holds_ratios else []
    # Where no group has rows, the grid was asked for, and the curves stay in view.
    within = xr.DataArray(within_groups(panel.profile, scale).isel(grid=scale.in_view))
    within |= ~panel.has_rows[scale.in_view]
    firm = values("yhat_missing", *([] if is_sample else ["ice", "row_prediction"]))
    return {
        "curves": np.concatenate(
            [firm, level, values("yhat", where=within), values("observed", "predicted", where=~is_light)]
        ),
        "curves outside their group's data": values("yhat", where=~within),
        "wide bands": values("lower", "upper"),
        "some individual curves": values(*(["ice"] if is_sample else [])),
        "means of few rows": values("observed", "predicted", where=is_light),
    }


def _most_important_first(ds: xr.Dataset) -> list[str]:
    names = variable_names(ds)
    if len(names) == 1 or "weight" not in ds:
        return names
    spread = importance(ds)
    for kind in ("accumulated", "partial"):  # local dependence also holds other variables' effects
        if "kind" in spread.dims and kind in kinds_of(ds):
            spread = spread.isel(kind=kinds_of(ds).index(kind))
    overall = np.nan_to_num(spread.transpose("variable", ...).values.reshape(len(names), -1)).mean(axis=1)
    return [names[index] for index in np.argsort(-overall, kind="stable")]
