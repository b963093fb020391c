"""The figure of one-variable profiles."""

import math
from dataclasses import dataclass

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdprof._plot.aesthetics import Aesthetics, Where, combinations, kinds_of, with_column_as_dimension
from pdprof._plot.canvas import Canvas, check_panels
from pdprof._plot.drawable import drawable, within_regions
from pdprof._plot.legend import legend_entries
from pdprof._plot.marks import Marks, total_by_point
from pdprof._plot.naming import title
from pdprof._plot.options import PANEL_OPTIONS, PlotOptions
from pdprof._plot.ordering import given_order
from pdprof._plot.scales import AxisScale, check_log_is_used
from pdprof._plot.sharing import drawn_on, set_up_x
from pdprof._plot.strip import make_room
from pdprof._result.importance import importance
from pdprof._result.quantity import value_name
from pdprof._result.reading import grid_dim, is_categorical, one_variable, open_profile, variable_names, with_own_rows
from pdprof._result.transformed import ZERO_ATTR
from pdprof._stats.arrays import Array

_VAST = 1.0  # of the curves' range: a band that reaches further past them runs off the axis
_BAND_ROOM = 0.15  # of that range: the most room that is left beside the rest


@dataclass(frozen=True)
class _ProfilePanel:
    profile: xr.Dataset
    where: Where
    scale: AxisScale

    @property
    def with_missing(self) -> bool:
        return "yhat_missing" in self.profile and bool(np.isfinite(self.profile["yhat_missing"]).any())


def draw_profiles(ds: xr.Dataset, options: PlotOptions) -> Figure:
    options.check_used_by("profiles", *PANEL_OPTIONS, "hue", "xscale", "max_curves")
    shown = drawable(with_column_as_dimension(open_profile(ds, "plot()"), options.hue))
    ds = shown.ds
    dims = [str(dim) for dim in ds["yhat"].dims if dim not in ("variable", grid_dim(ds))]
    aesthetics = Aesthetics.choose(ds, dims, options, unstyled=ds["ice"].dims if "ice" in ds else ())
    names = variable_names(ds) if given_order(options, "variable") else _most_important_first(ds)
    check_panels(len(names) * math.prod(ds.sizes[dim] for dim in aesthetics.facets))
    panels = [panel for name in names for panel in _panels(ds, name, aesthetics, options)]
    check_log_is_used(options.xscale, [panel.scale for panel in panels])
    sizes = [panel.scale.size(*options.panel_size(len(panels)), panel.with_missing) for panel in panels]
    canvas = Canvas(sizes, options, options.share_values)
    for ax, panel, (width, _) in zip(canvas.axes, panels, canvas.sizes, strict=True):
        _draw_panel(ax, panel, width, aesthetics, options)
        canvas.title(ax, title(ds, panel.where, options.labels))
    for axes in canvas.panels_sharing_y:
        _set_y_limits(axes, [panels[canvas.axes.index(ax)].profile for ax in axes])
    name = value_name(ds, options.labels, is_effect=kinds_of(ds) == ["accumulated"] and not shown.lift)
    canvas.label_rows(f"computed from {name}" if shown.lost_band and "lower" not in ds else name)
    aesthetics.add_colour_bar(canvas, ds)
    canvas.legend(legend_entries(shown, aesthetics, [panel.scale for panel in panels], options))
    return canvas.figure


def _panels(ds: xr.Dataset, name: str, aesthetics: Aesthetics, options: PlotOptions) -> list[_ProfilePanel]:
    profile = one_variable(ds, name).isel(variable=0)
    if name != "variable" and (levels := given_order(options, name)):
        profile = profile.isel(grid=levels)
    weight = total_by_point(profile, "weight") if "weight" in profile else None
    scale = AxisScale.of(name, profile["grid"].values, is_categorical(profile), options.xscale, weight)
    scale = scale.named(profile["grid"].attrs, options.labels, is_zoned="timezone" in profile.coords)
    profile = within_regions(profile, scale)
    return [
        _ProfilePanel(with_own_rows(profile.isel(where)), where, scale) for where in combinations(ds, aesthetics.facets)
    ]


def _draw_panel(ax: Axes, panel: _ProfilePanel, width: float, aesthetics: Aesthetics, options: PlotOptions) -> None:
    profile = panel.profile
    if "weight" in profile:
        make_room(ax)
    marks = Marks(ax, profile, set_up_x(ax, panel.scale, width, panel.with_missing), aesthetics)
    marks.curves()
    if "versus" in profile.attrs:
        marks.no_difference()
    if "ice" in profile and profile.sizes["row"]:
        marks.individual(options.max_curves)
    if "observed" in profile:
        marks.observed()
    if "weight" in profile:
        marks.strip()
    drawn_on(ax).series += len(aesthetics.palette)
    sns.despine(ax=ax)


def _set_y_limits(axes: list[Axes], drawn: list[xr.Dataset]) -> None:
    def values(*names: str) -> Array:
        every = np.concatenate(
            [[], *(profile[name].values.ravel() for profile in drawn for name in names if name in profile)]
        )
        return np.asarray(every[np.isfinite(every)])

    for ax in axes:
        ax.autoscale(axis="y")
    limits = [limit for ax in axes for limit in ax.get_ylim()]
    low, high = min(limits), max(limits)
    lines, bands = values("yhat", "yhat_missing", "observed", "predicted"), values("lower", "upper")
    if lines.size and bands.size and "ice" not in drawn[0]:
        # A band that rests on two or three rows can be vast, and must not flatten the curves.
        usual = np.quantile(bands, [0.05, 0.95], method="nearest")
        if "versus" in drawn[0].attrs and np.isfinite(level := drawn[0].attrs.get(ZERO_ATTR, 0.0)):
            lines = np.append(lines, level)
        least, most = min(lines.min(), usual[0]), max(lines.max(), usual[1])
        reach = most - least or np.inf
        within = np.append(bands[(bands >= least - _VAST * reach) & (bands <= most + _VAST * reach)], [least, most])
        low, high = max(low, within.min() - _BAND_ROOM * reach), min(high, within.max() + _BAND_ROOM * reach)
    for ax in axes:
        ax.set_ylim(low, high, auto=None)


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
