"""What the marks in a figure of profiles mean."""

from typing import Any

import xarray as xr
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pdprof._plot.canvas import foreground
from pdprof._plot.looks import Looks, kinds_of, labels_along
from pdprof._plot.marks import BAND, FADED, GREY, LOW_SUPPORT, STRIP_OPACITY, curves_per_series
from pdprof._plot.scales import Scale

Entries = list[tuple[Artist, str]]

_KIND_NAMES = {"partial": "partial dependence", "local": "local dependence", "accumulated": "accumulated local effect"}


def legend_entries(ds: xr.Dataset, looks: Looks, lift: str, scales: list[Scale], max_curves: int) -> Entries:
    """`lift` names what was added to the accumulated profile, if anything."""
    return _curves(ds, looks, lift, scales) + _other_marks(ds, looks, max_curves)


def _curves(ds: xr.Dataset, looks: Looks, lift: str, scales: list[Scale]) -> Entries:
    kinds = [_KIND_NAMES.get(kind, kind) + f" + {lift}" * bool(lift and kind == "accumulated") for kind in kinds_of(ds)]
    has_lines, has_points = any(not one.categorical for one in scales), any(one.categorical for one in scales)
    has_points |= "yhat_missing" in ds and bool(ds["yhat_missing"].notnull().any())
    names = {dim: kinds if dim == "kind" else _names_along(ds, dim) for dim in looks.dims}
    for dim in set(looks.dims) - {"kind"}:
        if len(set(kinds)) > 1 and ds["kind"].dims == (dim,):  # results of different kinds were joined
            names[dim] = [f"{name}: {kind}" for name, kind in zip(names[dim], kinds, strict=True)]
    entries = looks.entries(names, has_lines, has_points)
    if "kind" not in ds.dims and "cluster" not in ds.dims and len(set(kinds)) < 2:
        handle = Line2D([], [], linestyle="none") if looks.dims else looks.handle({}, True, has_lines, has_points)
        entries.append((handle, kinds[0] if kinds else "mean of the individual curves"))
    elif lift and not set(ds["kind"].dims) & set(looks.dims):
        entries.append((Line2D([], [], linestyle="none"), f"{_KIND_NAMES['accumulated']} + {lift}"))
    return entries


def _names_along(ds: xr.Dataset, dim: str) -> list[str]:
    names = labels_along(ds, dim)
    if dim == "group" and ds.attrs.get("by", "given") != "given":
        return [f"{ds.attrs['by']}: {name}" for name in names]
    if dim != "cluster":
        return names
    if "cluster_size" not in ds or ds["cluster_size"].size != len(names):
        return [f"cluster {name}" for name in names]
    return [
        f"cluster {name} ({_rows(int(n))})" for name, n in zip(names, ds["cluster_size"].values.ravel(), strict=True)
    ]


def _rows(count: int) -> str:
    return f"{count:,} row" + "s" * (count != 1)


def _other_marks(ds: xr.Dataset, looks: Looks, max_curves: int) -> Entries:
    ink, kinds = foreground(), kinds_of(ds)
    entries: Entries = []
    if "ice" in ds:
        rows, each = ds.sizes["row"], curves_per_series(ds, looks, max_curves)
        count = f"{each} of " * (each < rows) + _rows(rows)
        handle = Line2D([], [], color=GREY, linewidth=0.7, marker="o", markersize=3)
        entries.append((handle, f"individual curves ({count})"))
    if "lower" in ds:
        level = f"{ds.attrs['ci'] * 100:g}% " if "ci" in ds.attrs else ""
        entries.append((Patch(color=looks.palette[0], alpha=BAND, linewidth=0), f"{level}confidence band"))
    if "support" in ds and "partial" in kinds and (ds["support"] < LOW_SUPPORT).any():
        colour = looks.colour({"kind": kinds.index("partial")}) if looks.hue in (None, "kind") else ink
        entries.append((Line2D([], [], color=colour, alpha=FADED), "faded: far from real rows"))
    if "observed" in ds:
        style: dict[str, Any] = {"linestyle": "none", "color": ink, "markerfacecolor": "none", "markersize": 4}
        entries.append((Line2D([], [], marker="o", **style), "mean observed"))
        entries.append((Line2D([], [], marker="x", **style), "mean predicted"))
    if "weight" in ds:
        weights = ds.attrs.get("weights")
        name = "rows" if weights is None else "row weight" if weights == "given" else str(weights)
        entries.append((Patch(color=GREY, alpha=STRIP_OPACITY, linewidth=0), f"bars: {name}"))
    return entries
