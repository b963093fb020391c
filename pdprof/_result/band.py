"""A band: how it follows from the errors, what it means, and whether it still belongs to its estimates."""

import numpy as np
import xarray as xr

from pdprof._errors import warn
from pdprof._stats.arrays import Array

BAND = ("se", "lower", "upper", "band_margin", "band_skew", "band_check")
#: What a band means. Each is an attribute, or a coordinate where it differs between the curves.
MEANING = ("ci", "uncertainty", "uncertainty_source", "band_kind")
TESTS = ("p_flat", "p_zero", "tested_points")

#: What is true only of the estimates that it was computed for.
_CLAIMS = ("se", "lower", "upper", "actual_lower", "actual_upper", "p_flat", "p_zero")
_INTERVALS = (("yhat", "lower", "upper"), ("actual", "actual_lower", "actual_upper"), ("estimate", "lower", "upper"))
_ALONG = ("point", "grid", "bin", "effect")  # the dimensions that one curve runs along
_ROUNDING = 1e-9
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], dtype=np.uint64)
_BITS = 23  # what single precision keeps
CHECK_NAME = "fingerprint of the curve that the band was made for"


def has_band(ds: xr.Dataset) -> bool:
    return {"yhat", "lower", "upper"} <= set(ds.data_vars)


def standard_error(errors: xr.Variable) -> xr.Variable:
    return (errors**2).sum("draw", skipna=False) ** 0.5


def band_around(
    yhat: xr.Variable, se: xr.Variable, multiplier: xr.Variable, skew: xr.Variable | None = None
) -> dict[str, xr.Variable]:
    """Symmetric, but for `skew`, which moves the end that it points to."""
    lower, upper = yhat - se * multiplier, yhat + se * multiplier
    if skew is not None:
        lower, upper = lower + skew.clip(max=0) * multiplier**2, upper + skew.clip(min=0) * multiplier**2
    return {"se": se.transpose(*yhat.dims), "lower": lower, "upper": upper}


def _checksum(estimate: Array, lower: Array) -> Array:
    """A number from 1 to 2 for each point. Selecting and saving keep it in step with the values; arithmetic cannot."""
    pairs = np.stack([estimate, np.where(np.isnan(lower), estimate, lower)], axis=-1)
    with np.errstate(over="ignore"):
        bits = (pairs.astype(np.float32) + np.float32(0)).view(np.uint32)
        mixed = ((bits + np.uint64(1)) * _MIXERS).sum(axis=-1) >> np.uint64(64 - _BITS)
    return np.where(np.isnan(estimate), np.nan, 1 + (mixed | np.uint64(1)) / 2**_BITS)


def _interval(ds: xr.Dataset) -> list[xr.Variable]:
    """The estimates of a profile, a calibration or a table of effects, and their two ends; NaN for absent ends."""
    names = next(names for names in _INTERVALS if names[0] in ds)
    estimate = ds[names[0]]
    parts = xr.broadcast(*(ds[name] if name in ds else estimate * np.nan for name in names))
    return [part.variable for part in parts]


def _has_claims(ds: xr.Dataset) -> bool:
    return any(name in ds for name in _CLAIMS) and any(names[0] in ds for names in _INTERVALS)


def with_checksum(ds: xr.Dataset) -> xr.Dataset:
    """With a record that its intervals and tests belong to the estimates as they are now."""
    if not _has_claims(ds):
        return ds
    estimate, lower, _ = _interval(ds)
    return ds.assign(band_check=(estimate.dims, _checksum(estimate.values, lower.values), {"long_name": CHECK_NAME}))


def intact_curves(ds: xr.Dataset) -> xr.Variable:
    """For each curve, whether its intervals and tests are still those that were computed for it."""
    estimate, lower, upper = _interval(ds)
    check = ds["band_check"].variable if "band_check" in ds else xr.Variable((), 0.0)
    is_as_recorded = check == xr.Variable(estimate.dims, _checksum(estimate.values, lower.values))
    slack = _ROUNDING * (abs(estimate) + (abs(lower) + abs(upper)).fillna(0))
    is_possible = ~(lower > estimate + slack) & ~(upper < estimate - slack)
    if "n" in ds and "yhat" not in ds:  # a profile alone has estimates where there are no rows
        is_possible = is_possible & ~(ds["n"].variable <= 0)
    is_blank = estimate.isnull() | (lower.isnull() & check.isnull())
    at_points: xr.Variable = is_blank | (is_as_recorded & is_possible)
    return at_points.all([dim for dim in _ALONG if dim in at_points.dims])


def with_own_bands(ds: xr.Dataset) -> xr.Dataset:
    """Any result, without the intervals and tests that no longer belong to its estimates."""
    if not _has_claims(ds):
        return ds
    intact = intact_curves(ds)
    if not intact.all():
        warn(
            "The intervals are left out, with any tests: the values were changed after those were computed (by "
            "arithmetic, averaging or interpolation), or lower or band_check was dropped. For a difference, use "
            "versus= in profile or effects. For other units of a profile, use .explain.transform."
        )
        ds = with_bands_where(ds, intact)
    if "tested_points" not in ds:
        return ds
    known = ds["yhat"].variable.notnull()
    is_whole = known.sum([dim for dim in _ALONG if dim in known.dims]) == ds["tested_points"].variable
    return _kept_where(ds, TESTS, is_whole)


def with_bands_where(ds: xr.Dataset, is_kept: xr.Variable) -> xr.Dataset:
    """With the intervals, errors and tests of these curves alone."""
    ds = _kept_where(ds, (*BAND, *_CLAIMS, *TESTS, "yhat_error"), is_kept)
    if is_kept.any():
        return ds
    ds = ds.drop_vars([*MEANING, "draw", "freedom", "level_freedom"], errors="ignore")
    ds.attrs = {name: value for name, value in ds.attrs.items() if name not in (*MEANING, "pairing")}
    return ds


def _kept_where(ds: xr.Dataset, names: tuple[str, ...], is_kept: xr.Variable) -> xr.Dataset:
    """These variables are NaN for the other curves, or dropped if no curve keeps them."""
    if is_kept.all():
        return ds
    if not is_kept.any():
        return ds.drop_vars(names, errors="ignore")
    return ds.assign({name: ds[name].where(is_kept).assign_attrs(ds[name].attrs) for name in names if name in ds})


def meaning(ds: xr.Dataset, name: str) -> xr.Variable:
    """One of `MEANING`, for all curves or for each. A band that does not say is pointwise and from rows, as in 0.1."""
    if name in ds.coords:
        return ds[name].variable
    unsaid: dict[str, object] = {"ci": np.nan}
    if has_band(ds):
        unsaid |= {"band_kind": "pointwise", "uncertainty": "" if "yhat_error" in ds else "rows"}
    return xr.Variable((), ds.attrs.get(name, unsaid.get(name, "")))
