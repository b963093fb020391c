"""The figure of one-variable profiles."""

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pdprof._analysis.curvewise import for_curves
from pdprof._analysis.importance import importance
from pdprof._plot.canvas import LITERAL, Canvas, Options, foreground, wrapped
from pdprof._plot.looks import Looks, combinations, labels_along, title
from pdprof._plot.marks import BAND, FADED, GREY, LOW_SUPPORT, STRIP, Marks
from pdprof._plot.scales import Scale
from pdprof._result.reading import grid_dim, is_categorical, one_variable, variable_names
from pdprof._stats.placement import curve_mean

_KIND_NAMES = {
    "partial": "partial dependence",
    "local": "local dependence",
    "accumulated": "accumulated local effect",
}
_MEAN_OF_CURVES = "mean of the individual curves"


def draw_profiles(ds: xr.Dataset, options: Options) -> Figure:
    ds = _drawable(ds)
    ds, lift = _lifted(ds)
    dims = [str(dim) for dim in ds["yhat"].dims if dim not in ("variable", grid_dim(ds))]
    looks = Looks.choose(ds, dims, options, unstyled=ds["ice"].dims if "ice" in ds else ())
    variables = [one_variable(ds, name) for name in _most_important_first(ds)]
    panels = [(one, where) for one in variables for where in combinations(ds, looks.facets)]
    scales = [Scale.of(_axis_name(one), one["grid"].values, is_categorical(one), options.xscale) for one, _ in panels]
    gaps = ["yhat_missing" in one and bool(np.isfinite(one["yhat_missing"]).any()) for one, _ in panels]
    sizes = [scale.size(*options.panel_size(len(panels)), gap) for scale, gap in zip(scales, gaps, strict=True)]
    canvas = Canvas(sizes, options, options.sharey)
    for ax, (one, where), scale, gap, size in zip(canvas.axes, panels, scales, gaps, sizes, strict=True):
        one = one.isel(variable=0).isel(where)
        marks = Marks(ax, one, scale, looks, scale.apply(ax, size[0], with_missing=gap))
        marks.profiles()
        if "ice" in one:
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
        low, high = ax.get_ylim()
        ax.set_ylim(low - (high - low) * STRIP / (1 - STRIP), high, auto=None)  # room for the histogram
    canvas.label_rows(value_name(ds, is_effect=_kinds(ds) == ["accumulated"] and not lift))
    canvas.legend(_legend(ds, looks, lift, scales, options))
    return canvas.figure


def _kinds(ds: xr.Dataset) -> list[str]:
    return [str(kind) for kind in np.atleast_1d(ds["kind"].values)] if "kind" in ds.coords else []


def _drawable(ds: xr.Dataset) -> xr.Dataset:
    """With a `yhat` in any case, and without whatever is not on its scale."""
    if "ice" in ds:
        ds = (
            ds
            if "row" in ds.dims
            else ds.assign({name: ds[name].expand_dims("row") for name in ("ice", "row_value", "row_prediction")})
        )
        ds = ds.assign_coords(
            {
                name: ds[name].variable.set_dims(("row", *ds[name].dims))
                for name in ("row_label", "row_group", "row_weight")
                if name in ds.coords and "row" not in ds[name].dims
            }
        )
    if "yhat" not in ds:
        ds = ds.assign(yhat=_mean_of_curves(ds))
    if ds.attrs.get("scale") == "link" or ("centered" in ds.coords and (ds["centered"] != "prediction").any()):
        ds = ds.drop_vars(["observed", "predicted"], errors="ignore")
    return ds


def _mean_of_curves(ds: xr.Dataset) -> xr.DataArray:
    weight = ds["row_weight"] if "row_weight" in ds.coords else xr.ones_like(ds["row"], float)
    weight = xr.DataArray(weight.values, dims="row")
    if "row_group" in ds.coords and "group" in ds.coords:
        weight = weight * (ds["row_group"].variable == ds["group"].variable)
    return (ds["ice"] * weight).sum("row", skipna=False) / weight.sum("row")


def _lifted(ds: xr.Dataset) -> tuple[xr.Dataset, str]:
    """Raise accumulated effects to the level of the predictions beside them, and say by what."""
    kinds = _kinds(ds)
    shares_axes = len(set(kinds)) > 1 or "ice" in ds or "observed" in ds
    if "accumulated" not in kinds or not shares_axes or "centered" in ds.coords:
        return ds, ""
    level, name = for_curves(ds["yhat"], ds["baseline"]), "mean prediction"
    others = ds["yhat"].where(ds["kind"] != "accumulated")
    if not np.isfinite(level).all() and len(set(kinds)) > 1:
        # The model cannot predict some rows as they are, so the other curves set the level.
        means = xr.apply_ufunc(
            lambda *a: curve_mean(*a)[..., 0], others, ds["weight"], input_core_dims=[[grid_dim(ds)]] * 2
        )
        level, name = means.mean("kind").fillna(0), "level of the other curves"
    lift = level.where(ds["kind"] == "accumulated", 0).variable
    return ds.assign({key: ds[key].variable + lift for key in ("yhat", "lower", "upper") if key in ds}), name


def _most_important_first(ds: xr.Dataset) -> list[str]:
    names = variable_names(ds)
    if len(names) == 1 or "weight" not in ds:
        return names
    spread = importance(ds)
    for kind in ("accumulated", "partial"):  # local dependence also holds other variables' effects
        if "kind" in spread.dims and kind in _kinds(ds):
            spread = spread.isel(kind=_kinds(ds).index(kind))
    overall = np.nan_to_num(spread.transpose("variable", ...).values.reshape(len(names), -1)).mean(axis=1)
    return [names[index] for index in np.argsort(-overall, kind="stable")]


def _axis_name(one: xr.Dataset) -> str:
    is_zoned = "timezone" in one.coords
    return variable_names(one)[0] + " (UTC)" * is_zoned


def value_name(ds: xr.Dataset, is_effect: bool) -> str:
    is_centred = "centered" in ds.coords and bool((ds["centered"] != "prediction").any())
    is_effect = is_effect and "centered" not in ds.coords
    name = "effect on prediction" if is_effect else "centred prediction" if is_centred else "prediction"
    if "output" in ds.coords and not ds["output"].ndim:
        name += f" of {ds['output'].item()}"
    return name + " (link scale)" * (ds.attrs.get("scale") == "link")


def _legend(ds: xr.Dataset, looks: Looks, lift: str, scales: list[Scale], options: Options) -> list[tuple[Artist, str]]:
    kinds = [_KIND_NAMES.get(kind, kind) + f" + {lift}" * bool(lift and kind == "accumulated") for kind in _kinds(ds)]
    prefixes = {
        "group": f"{ds.attrs['by']}: " if ds.attrs.get("by", "given") != "given" else "",
        "cluster": "cluster ",
    }
    names = {dim: [prefixes.get(dim, "") + name for name in labels_along(ds, dim)] for dim in looks.dims} | {
        "kind": kinds
    }
    if "cluster" in names and "cluster_size" in ds and ds["cluster_size"].size == ds.sizes["cluster"]:
        sizes = ds["cluster_size"].values.ravel()
        names["cluster"] = [f"{name} ({size:,} rows)" for name, size in zip(names["cluster"], sizes, strict=True)]
    has_lines, has_points = any(not one.categorical for one in scales), any(one.categorical for one in scales)
    entries = looks.entries(names, has_lines, has_points)
    if "kind" not in ds.dims and "cluster" not in ds.dims and len(set(kinds)) < 2:
        name = kinds[0] if kinds else _MEAN_OF_CURVES
        handle = Line2D([], [], linestyle="none") if looks.dims else looks.handle({}, True, has_lines, has_points)
        entries.append((handle, name))
    ink = foreground()
    if "ice" in ds:
        rows = ds.sizes["row"]
        each = max(options.max_curves // int(np.prod([ds.sizes[d] for d in looks.dims if d in ds["ice"].dims])), 1)
        count = f"{each} of {rows:,}" if each < rows else f"{rows:,}"
        entries.append(
            (
                Line2D([], [], color=GREY, linewidth=0.7, marker="o", markersize=3),
                f"individual curves ({count} rows)",
            )
        )
    if "lower" in ds:
        level = f"{ds.attrs['ci'] * 100:g}% " if "ci" in ds.attrs else ""
        entries.append((Patch(color=ink, alpha=BAND, linewidth=0), f"{level}confidence band"))
    if "support" in ds and "partial" in _kinds(ds) and (ds["support"] < LOW_SUPPORT).any():
        colour = looks.colour({"kind": _kinds(ds).index("partial")}) if looks.hue in (None, "kind") else ink
        entries.append((Line2D([], [], color=colour, alpha=FADED), "faded: mostly far from real rows"))
    if "observed" in ds:
        for marker, name in (("o", "mean observed"), ("x", "mean predicted")):
            entries.append(
                (
                    Line2D(
                        [],
                        [],
                        linestyle="none",
                        marker=marker,
                        color=ink,
                        markerfacecolor="none",
                        markersize=4,
                    ),
                    name,
                )
            )
    if "weight" in ds:
        weights = ds.attrs.get("weights")
        name = "rows" if weights is None else "row weight" if weights == "given" else str(weights)
        entries.append((Patch(color=GREY, alpha=0.35, linewidth=0), name))
    return entries
