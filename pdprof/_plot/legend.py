"""What the marks in a figure of profiles mean."""

from typing import Any

import xarray as xr
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pdprof._plot.aesthetics import Aesthetics, Where, combinations, kinds_of
from pdprof._plot.curves import BAND, HAIRLINE
from pdprof._plot.drawable import Drawable
from pdprof._plot.legend_layout import Entries, Handle, note
from pdprof._plot.marks import CASE_SIZE, LOW_SUPPORT, MOST_CASES, NO_DIFFERENCE, curves_per_series
from pdprof._plot.naming import labels_along, names_along, versus_name
from pdprof._plot.options import PlotOptions
from pdprof._plot.scales import AxisScale
from pdprof._plot.strip import GREY
from pdprof._plot.text import foreground, marker_size
from pdprof._plot.wording import band_name, bars_name, weight_name
from pdprof._result.band import MEANING, meaning
from pdprof._result.user_labels import Labels

_KIND_NAMES = {"partial": "partial dependence", "local": "local dependence", "accumulated": "accumulated local effect"}


def legend_entries(shown: Drawable, aesthetics: Aesthetics, scales: list[AxisScale], options: PlotOptions) -> Entries:
    """A symbol for each series of values, and a note for every other mark."""
    ds = shown.ds
    entries = _curves(shown, aesthetics, scales, options.labels)
    if "versus" in ds.attrs:
        entries.append((Line2D([], [], **NO_DIFFERENCE), versus_name(ds, options.labels)))
    if "ice" in ds:
        entries += _individual(shown, aesthetics, options)
    if "lower" in ds:
        entries += _bands(ds, options.labels)
    if shown.lost_band:
        entries.append(note("band left out: the curve has changed since it was computed"))
    if any(scale.stretch_ends.any() for scale in scales):
        entries.append(note(HAIRLINE))
    return entries + _marks_of_rows(ds, options.labels)


def _curves(shown: Drawable, aesthetics: Aesthetics, scales: list[AxisScale], labels: Labels) -> Entries:
    ds, lift = shown.ds, shown.lift
    kinds = [
        labels(kind, _KIND_NAMES.get(kind)) + (f" + {lift}" if lift and kind == "accumulated" else "")
        for kind in kinds_of(ds)
    ]
    has_lines, has_points = any(not scale.categorical for scale in scales), any(scale.categorical for scale in scales)
    has_points |= "yhat_missing" in ds and bool(ds["yhat_missing"].notnull().any())

    def symbol(where: Where) -> Handle:
        is_coloured = aesthetics.hue is None or aesthetics.hue in where
        line = aesthetics.handle(where, is_coloured, has_lines, has_points)
        if not is_coloured or "lower" not in ds or ds["lower"].isel(where, missing_dims="ignore").isnull().all():
            return line
        return Patch(color=aesthetics.colour(where), alpha=BAND, linewidth=0), line

    names = {dim: kinds if dim == "kind" else _names(ds, dim, labels) for dim in aesthetics.listed}
    for dim in set(names) - {"kind"}:
        if len(set(kinds)) > 1 and ds["kind"].dims == (dim,):  # results of different kinds were joined
            names[dim] = [f"{name}: {kind}" for name, kind in zip(names[dim], kinds, strict=True)]
    entries: Entries = [(symbol({dim: index}), name) for dim in names for index, name in enumerate(names[dim])]
    if "kind" not in ds.dims and "cluster" not in ds.dims and len(set(kinds)) < 2:
        selected = [dim for dim in ("model", "group") if dim in ds.coords and not ds[dim].ndim]
        unnamed = (
            "individual curve" if shown.is_one_case else "mean of the individual curves" if "ice" in ds else "profile"
        )
        text = ", ".join([kinds[0] if kinds else unnamed, *(names_along(ds, dim, labels)[0] for dim in selected)])
        entries.append(note(f"curves: {labels(text)}") if aesthetics.dims else (symbol({}), text))
    elif lift and not set(ds["kind"].dims) & set(aesthetics.dims):
        entries.append(note(f"{_KIND_NAMES['accumulated']} + {lift}"))
    return entries


def _individual(shown: Drawable, aesthetics: Aesthetics, options: PlotOptions) -> Entries:
    rows, each = shown.ds.sizes["row"], curves_per_series(shown.ds, aesthetics, options.max_curves)
    count = f"{each} of {_rows(rows)}" if each < rows else _rows(rows)
    curves = (Line2D([], [], color=GREY, linewidth=0.7), f"individual curves ({count})")
    if rows > MOST_CASES:
        return [curves, note("dots: each row's own value")]
    dot = Line2D(
        [], [], linestyle="none", marker="o", ms=marker_size(CASE_SIZE), mfc="white", mec=foreground(), mew=1.3
    )
    return [*([] if shown.is_one_case else [curves]), (dot, "the case's own value")]


def _names(ds: xr.Dataset, dim: str, labels: Labels) -> list[str]:
    names = names_along(ds, dim, labels)
    if dim != "cluster":
        return names
    if "cluster_size" not in ds or ds["cluster_size"].size != len(names):
        return [f"cluster {name}" for name in names]
    return [
        f"cluster {name} ({_rows(int(n))})" for name, n in zip(names, ds["cluster_size"].values.ravel(), strict=True)
    ]


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _bands(ds: xr.Dataset, labels: Labels) -> Entries:
    """One note, or one for each model where their bands mean different things."""
    meanings = [meaning(ds, name) for name in MEANING]
    entries: Entries = []
    for where in combinations(ds, list(dict.fromkeys(str(dim) for part in meanings for dim in part.dims))):
        if ds["lower"].isel(where, missing_dims="ignore").isnull().all():
            continue
        text = band_name(*(part.isel(where, missing_dims="ignore").values.item() for part in meanings))
        whose = ", ".join(labels_along(ds, dim, labels)[index] for dim, index in where.items())
        entries.append(note(f"band{f' of {whose}' if whose else ''}: {labels(text)}"))
    is_pinned = "centered" in ds.coords and ds["centered"].isin(["first", "at"]).any()
    if is_pinned and (meaning(ds, "uncertainty") == "rows").any():
        entries.append(note("band of the curve before centring, not of a contrast"))
    return entries


def _marks_of_rows(ds: xr.Dataset, labels: Labels) -> Entries:
    entries: Entries = []
    if "support" in ds and "partial" in kinds_of(ds) and (ds["support"] < LOW_SUPPORT).any():
        entries.append(note("faded: far from real rows"))
    if "observed" in ds:
        style: dict[str, Any] = {"linestyle": "none", "markerfacecolor": "none", "markersize": marker_size(4)}
        entries.append((Line2D([], [], marker="o", color=foreground(), **style), "mean observed"))
        entries.append((Line2D([], [], marker="x", color=foreground(), **style), "mean predicted"))
        if "observed_weight" in ds:
            entries.append(note(f"area of marks: {weight_name(ds.attrs, labels)}"))
    if "weight" in ds:
        sampled = ", in the sample only" if ds.attrs.get("sample") else ""
        entries.append(note(bars_name(ds.attrs, labels) + sampled))
    return entries
