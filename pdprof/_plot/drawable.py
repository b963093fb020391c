"""Take from a profile whatever would mislead in a figure, and add what the figure needs."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from pdprof._plot.aesthetics import kinds_of
from pdprof._plot.scales import LONG_STRETCH, AxisScale
from pdprof._result.band import BAND, TESTS, has_band, intact_curves, with_own_bands
from pdprof._result.curvewise import curve_levels, for_curves
from pdprof._result.kinds import ResultKind, result_kind
from pdprof._result.reading import is_interpolated, with_own_rows
from pdprof._result.transformed import is_centred
from pdprof._stats.arrays import Array, first_to_last

_OF_ROWS = ("weight", "weight_overlap", "observed", "predicted", "observed_weight")


@dataclass(frozen=True)
class Drawable:
    ds: xr.Dataset  # with a `yhat` in any case, and without whatever is not on its scale
    lift: str  # what was added to the accumulated profile, if anything
    lost_band: bool  # arithmetic has parted some curve from its band
    is_one_case: bool  # `yhat` is just one individual curve


def drawable(ds: xr.Dataset) -> Drawable:
    ds, lost_band = _with_own_bands(ds.drop_dims("draw", errors="ignore").drop_vars(TESTS, errors="ignore"))
    if is_interpolated(ds) or ("n" in ds and ((ds["n"] < 0).any() or not ds["n"].any())):
        ds = ds.drop_vars(_OF_ROWS, errors="ignore")
    ds = with_own_rows(ds)
    if "yhat" in ds and ds.sizes.get("row") == 0:
        ds = ds.drop_dims("row")
    if "ice" in ds and "row" not in ds.dims:
        names = ("ice", "row_value", "row_prediction", "row_label", "row_group", "row_weight")
        widened = {name: ds[name].variable.set_dims(("row", *ds[name].dims)) for name in names if name in ds.variables}
        coords = [name for name in widened if name in ds.coords]
        ds = ds.drop_vars([*widened, "row"], errors="ignore").assign(widened).set_coords(coords)
    is_one_case = "yhat" not in ds and ds.sizes["row"] == 1
    if "yhat" not in ds:
        ds = ds.assign(yhat=_mean_of_curves(ds))
    if ds.attrs.get("scale") == "link" or is_centred(ds):
        ds = ds.drop_vars(["observed", "predicted"], errors="ignore")
    return Drawable(*_lifted(ds), lost_band, is_one_case)


def _with_own_bands(ds: xr.Dataset) -> tuple[xr.Dataset, bool]:
    if not has_band(ds):
        return ds.drop_vars(BAND, errors="ignore"), False
    if intact_curves(ds).all():
        return ds, False
    ds = with_own_bands(ds)
    return ds if has_band(ds) else ds.drop_vars([*_OF_ROWS, "support"], errors="ignore"), True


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


def within_regions(profile: xr.Dataset, scale: AxisScale) -> xr.Dataset:
    """Each region's curve only where that region has rows."""
    if result_kind(profile) is not ResultKind.REGIONS or "n" not in profile:
        return profile
    has_rows = profile["n"].transpose(..., "grid").variable > 0
    if not scale.categorical:
        has_rows = has_rows.copy(data=np.apply_along_axis(_among_rows, -1, has_rows.values, scale))
    return profile.assign(
        {name: profile[name].where(has_rows) for name in ("yhat", "lower", "upper") if name in profile}
    )


def _among_rows(has_rows: Array, scale: AxisScale) -> Array:
    """A small region misses a point here and there by chance, so only a long run of those is a gap."""
    place = scale.flat(scale.positions)
    before = np.maximum.accumulate(np.where(has_rows, place, place[0]))
    after = np.minimum.accumulate(np.where(has_rows, place, place[-1])[::-1])[::-1]
    return np.asarray(first_to_last(has_rows) & (after - before <= LONG_STRETCH * (place[-1] - place[0])))
