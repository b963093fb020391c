"""The figure of one-variable profiles."""

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdprof._plot.canvas import LITERAL, Canvas, Options, wrapped
from pdprof._plot.legend import legend_entries
from pdprof._plot.looks import Looks, combinations, kinds_of, title
from pdprof._plot.marks import STRIP, Marks
from pdprof._plot.scales import Scale
from pdprof._result.curvewise import curve_levels, for_curves
from pdprof._result.importance import importance
from pdprof._result.reading import (
    grid_dim,
    is_categorical,
    is_interpolated,
    one_variable,
    variable_names,
    with_own_rows,
)

_BAND_ROOM = 0.15  # of the curves' range: the most that bands may add on either side


def draw_profiles(ds: xr.Dataset, options: Options) -> Figure:
    ds = _drawable(ds)
    ds, lift = _lifted(ds)
    dims = [str(dim) for dim in ds["yhat"].dims if dim not in ("variable", grid_dim(ds))]
    looks = Looks.choose(ds, dims, options, unstyled=ds["ice"].dims if "ice" in ds else ())
    variables = [one_variable(ds, name) for name in _most_important_first(ds)]
    panels = [(one, where) for one in variables for where in combinations(ds, looks.facets)]
    scales = [_scale(one, options) for one, _ in panels]
    gaps = ["yhat_missing" in one and bool(np.isfinite(one["yhat_missing"]).any()) for one, _ in panels]
    sizes = [scale.size(*options.panel_size(len(panels)), gap) for scale, gap in zip(scales, gaps, strict=True)]
    canvas = Canvas(sizes, options, options.sharey)
    for ax, (one, where), scale, gap, size in zip(canvas.axes, panels, scales, gaps, sizes, strict=True):
        one = with_own_rows(one.isel(variable=0).isel(where))
        marks = Marks(ax, one, scale, looks, scale.apply(ax, size[0], with_missing=gap))
        marks.profiles()
        if "ice" in one and one.sizes["row"]:
            marks.individual(options.max_curves)
        if "observed" in one:
            marks.observed()
        if "weight" in one:
            marks.strip()
        if where:
            ax.set_title(wrapped(title(ds, where), size[0]), fontsize="medium", **LITERAL)
        sns.despine(ax=ax)
    for ax in canvas.axes[:1] if options.sharey else canvas.axes:
        ax.autoscale(axis="y")
        if "lower" in ds and "ice" not in ds:
            _cut_vast_bands(canvas.axes if options.sharey else [ax])
        low, high = ax.get_ylim()
        ax.set_ylim(low - (high - low) * STRIP / (1 - STRIP), high, auto=None)  # room for the histogram
    canvas.label_rows(value_name(ds, is_effect=kinds_of(ds) == ["accumulated"] and not lift))
    canvas.legend(legend_entries(ds, looks, lift, scales, options.max_curves))
    return canvas.figure


def _cut_vast_bands(axes: list[Axes]) -> None:
    """A band that rests on two or three rows can be vast, and must not flatten the curves."""
    lines = np.concatenate([np.asarray(line.get_ydata()) for ax in axes for line in ax.lines if line.get_zorder() > 2])
    lines, ax = lines[np.isfinite(lines)], axes[0]
    outlines = [path for ax in axes for band in ax.collections for path in band.get_paths()]
    bands = np.concatenate([[], *(np.asarray(path.vertices)[:, 1] for path in outlines)])
    low, high = ax.get_ylim()
    if lines.size and np.isfinite(bands).any():
        usual = np.quantile(bands[np.isfinite(bands)], [0.05, 0.95])
        least, most = min(lines.min(), usual[0]), max(lines.max(), usual[1])
        room = _BAND_ROOM * (most - least) or np.inf
        ax.set_ylim(max(low, least - room), min(high, most + room))


def _drawable(ds: xr.Dataset) -> xr.Dataset:
    """With a `yhat` in any case, and without whatever is not on its scale."""
    ds = with_own_rows(ds.drop_vars(["weight", "weight_overlap"]) if is_interpolated(ds) else ds)
    if "yhat" in ds and ds.sizes.get("row") == 0:
        ds = ds.drop_dims("row")
    if "ice" in ds and "row" not in ds.dims:
        names = ("ice", "row_value", "row_prediction", "row_label", "row_group", "row_weight")
        widened = {name: ds[name].variable.set_dims(("row", *ds[name].dims)) for name in names if name in ds.variables}
        coords = [name for name in widened if name in ds.coords]
        ds = ds.drop_vars([*widened, "row"], errors="ignore").assign(widened).set_coords(coords)
    if "yhat" not in ds:
        ds = ds.assign(yhat=_mean_of_curves(ds))
    if ds.attrs.get("scale") == "link" or _is_centred(ds):
        ds = ds.drop_vars(["observed", "predicted"], errors="ignore")
    return ds


def _is_centred(ds: xr.Dataset) -> bool:
    return "centered" in ds.coords and bool((ds["centered"] != "prediction").any())


def _mean_of_curves(ds: xr.Dataset) -> xr.DataArray:
    weight = ds["row_weight"] if "row_weight" in ds.coords else xr.ones_like(ds["row"], float)
    weight = xr.DataArray(weight.values, dims="row")
    if "row_group" in ds.coords and "group" in ds.coords:
        weight = weight * (ds["row_group"].variable == ds["group"].variable)
    return (ds["ice"] * weight).sum("row", skipna=False) / weight.sum("row")


def _lifted(ds: xr.Dataset) -> tuple[xr.Dataset, str]:
    """Raise accumulated effects to the level of the predictions beside them, and say by what."""
    kinds = kinds_of(ds)
    shares_axes = len(set(kinds)) > 1 or "ice" in ds or "observed" in ds
    if "accumulated" not in kinds or not shares_axes or "centered" in ds.coords:
        return ds, ""
    level, name = for_curves(ds["yhat"], ds["baseline"]), "mean prediction"
    others = ds["yhat"].where(ds["kind"] != "accumulated")
    if not np.isfinite(level).all() and len(set(kinds)) > 1 and "kind" in ds.dims and "weight" in ds:
        # The model cannot predict some rows as they are, so the other curves set the level.
        level, name = curve_levels(ds, others, ds["weight"]).mean("kind").fillna(0), "level of the other curves"
    lift = level.where(ds["kind"] == "accumulated", 0).variable
    return ds.assign({key: ds[key].variable + lift for key in ("yhat", "lower", "upper") if key in ds}), name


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


def _scale(one: xr.Dataset, options: Options) -> Scale:
    name = variable_names(one)[0] + " (UTC)" * ("timezone" in one.coords)
    weight = one["weight"].values.reshape(-1, one.sizes["grid"]).sum(axis=0) if "weight" in one else None
    return Scale.of(name, one["grid"].values, is_categorical(one), options.xscale, weight)


def value_name(ds: xr.Dataset, is_effect: bool) -> str:
    is_effect = is_effect and "centered" not in ds.coords
    name = "effect on prediction" if is_effect else "centred prediction" if _is_centred(ds) else "prediction"
    if "output" in ds.coords and not ds["output"].ndim:
        name += f" for {ds['output'].item()}"
    return name + " (link scale)" * (ds.attrs.get("scale") == "link")
