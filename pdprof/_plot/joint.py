"""The figure of a joint profile: a heat map, or lines where one variable has a few categories."""

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pdprof._plot.canvas import LITERAL, Canvas, Options, foreground, points, text_inches, wrapped
from pdprof._plot.looks import Looks, Where, combinations, labels_along, title
from pdprof._plot.marks import FADED, draw_curve
from pdprof._plot.profiles import value_name
from pdprof._plot.scales import Scale
from pdprof._result.joint import joint_dims

_MOST_LINES = 10
_EMPTY = "0.8"
_ROUNDING = 1e-5  # of the mean prediction, in a model that computes in float32


def draw_joint(ds: xr.Dataset, options: Options) -> Figure:
    scales = {dim: _scale(ds, dim, options) for dim in joint_dims(ds)}
    ds = ds.assign_coords({dim: ds[dim].assign_attrs(long_name=scale.name) for dim, scale in scales.items()})
    hue = next((dim for dim, scale in scales.items() if options.hue in (dim, scale.name)), None)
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


def _scale(ds: xr.Dataset, dim: str, options: Options) -> Scale:
    number, values = dim.removeprefix("grid_"), ds[dim].values
    categorical = values.dtype.kind in "Ub" or f"grid_type_{number}" in ds.coords
    rows = ds["n"].sum([other for other in ds["n"].dims if other != dim]).values
    return Scale.of(str(ds[f"variable_{number}"].item()), values, categorical, options.xscale, rows)


def _is_effect(ds: xr.Dataset) -> bool:
    return "kind" in ds.coords and bool((ds["kind"] == "accumulated").all())


def _name(ds: xr.Dataset) -> str:
    return value_name(ds, _is_effect(ds)).replace("effect on", "interaction effect on", _is_effect(ds))


def _lines(ds: xr.Dataset, panels: list[Where], along: str, scale: Scale, hue: str | None, options: Options) -> Figure:
    looks = Looks.choose(ds, [hue] if hue else [], Options(palette=options.palette))
    size = scale.size(*options.panel_size(len(panels)))
    canvas = Canvas([size] * len(panels), options, options.sharey and "kind" not in ds.dims)
    for ax, panel in zip(canvas.axes, panels, strict=True):
        scale.apply(ax, size[0])
        for where in combinations(ds, looks.dims):
            one = ds.isel(panel | where)
            style = (looks.colour(where), looks.dashes(where), looks.marker(where))
            draw_curve(ax, scale.positions, one["yhat"].values, one["n"].values > 0, scale.categorical, *style)
        ax.set_title(wrapped(title(ds, panel), size[0]), fontsize="medium", **LITERAL)
        sns.despine(ax=ax)
    canvas.label_rows(_name(ds))
    names = {dim: [f"{ds[dim].attrs['long_name']}: {label}" for label in labels_along(ds, dim)] for dim in looks.dims}
    entries = looks.entries(names, not scale.categorical, scale.categorical)
    if (ds["n"] == 0).any():
        entries.append((Line2D([], [], color=foreground(), alpha=FADED), "faded: no rows"))
    canvas.legend(entries)
    return canvas.figure


def _heat_maps(ds: xr.Dataset, panels: list[Where], scales: dict[str, Scale], options: Options) -> Figure:
    across, up = scales.values()
    plain_width, plain_height = options.panel_size(len(panels))
    width, height = across.size(plain_width, plain_height)
    if up.categorical:
        height += max(len(up.values) * 1.3 * points("small") / 72 + 0.6 - plain_height, 0)
    side = max(map(text_inches, up.level_names)) if up.categorical else 0.3
    canvas = Canvas([(width + side + 0.9 / min(len(panels), 3), height)] * len(panels), options)
    shown = ds["yhat"].where(ds["n"] > 0)
    shares_scale = "kind" not in ds.dims
    noise = _ROUNDING * float(abs(ds["baseline"]).fillna(0).max()) if "baseline" in ds else 0.0
    for ax, panel in zip(canvas.axes, panels, strict=True):
        is_effect, pool = _is_effect(ds.isel(panel)), (shown if shares_scale else shown.isel(panel)).values
        known = pool[np.isfinite(pool)] if np.isfinite(pool).any() else np.zeros(1)
        norm = (
            CenteredNorm(0, max(np.abs(known).max(), noise) or 1) if is_effect else Normalize(known.min(), known.max())
        )
        colours = sns.color_palette(options.palette or ("RdBu_r" if is_effect else "viridis"), as_cmap=True)
        values = shown.isel(panel).transpose(*reversed(scales)).values
        mesh = ax.pcolormesh(*(one.unflat(one.edges) for one in (across, up)), values, cmap=colours, norm=norm)
        across.apply(ax, width, "x", margin=0)
        up.apply(ax, height * 1.6, "y", margin=0)
        ax.yaxis.set_inverted(up.categorical)
        ax.grid(False)
        ax.set_facecolor(_EMPTY)
        ax.set_title(wrapped(title(ds, panel), width), fontsize="medium", **LITERAL)
        if not shares_scale or ax is canvas.axes[-1]:
            beside = canvas.axes if shares_scale else ax
            bar = canvas.figure.colorbar(mesh, ax=beside, shrink=0.6 if len(panels) > 3 and shares_scale else 1)
            bar.set_label(wrapped(_name(ds.isel(panel) if not shares_scale else ds), height), **LITERAL)
    entries: list[tuple[Artist, str]] = [(Patch(color=canvas.axes[0].get_facecolor()), "no rows")]
    canvas.legend(entries if (ds["n"] == 0).any() else [])
    return canvas.figure
