"""Shift curves to a common level."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._errors import check_choice, is_real, listing, suggestion, warn
from pdprof._result.band import (
    band_around,
    has_band,
    meaning,
    standard_error,
    with_bands_where,
    with_checksum,
    with_own_bands,
)
from pdprof._result.curvewise import centring_weight, curve_levels, for_curves
from pdprof._result.inference import band_multiplier, centred_skew, dominant_skew, point_dof
from pdprof._result.labels import as_number
from pdprof._result.quantity import with_quantity_described
from pdprof._result.reading import (
    check_own_grid,
    grid_dim,
    in_order,
    is_categorical,
    one_variable,
    open_profile,
    variable_names,
)
from pdprof._result.transformed import ZERO_ATTR, Transform
from pdprof._stats.arrays import Array

_MOST_INTERPOLATION_ERROR = 0.01  # of a curve's range
_WIDE_GAP = 3  # times as wide as the intervals beside it


def center(ds: xr.Dataset, on: Literal["zero", "prediction", "first"] = "zero", *, at: Any = None) -> xr.Dataset:
    """Shift each curve to a common level, so that shapes can be compared.

    Parameters
    ----------
    ds : xarray.Dataset
        A result of `profile` or `regions`.
    on : {"zero", "prediction", "first"}, default "zero"
        Give each curve a mean of zero over the rows, or the mean prediction as its mean, or start it at zero.
    at : value, or dict of values by variable, optional
        Pin each curve at this value of the variable instead: to zero, or with ``on="prediction"`` to the mean
        prediction. Between two points, the curve is interpolated. Where it bends across a wide gap, as in a long tail,
        the call raises.

    Returns
    -------
    xarray.Dataset
        The profile with ``yhat`` and ``ice`` shifted, and the coordinate ``centered``. ``yhat_missing`` and
        ``row_prediction`` move with their curves. ``p_flat`` is kept, and ``p_zero``, which tested the level, is
        dropped.

    See Also
    --------
    pdprof.transform : Change the curves' units, or make relativities of them.
    pdprof.effects : The difference between two points, with its interval.

    Notes
    -----
    A band from the model's uncertainty is computed anew, as that of the distance from the reference, and so has no
    width there. It stays pointwise or simultaneous. A band from rows cannot tell the error of a distance from one
    point, so "first" and `at` drop it; otherwise it moves with its curve.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> ds = pd.DataFrame({"x": [1, 2, 6]}).explain.profile(lambda d: 10 * d.x, "x")
    >>> ds.explain.center().yhat.values
    array([[-20., -10.,  30.]])
    >>> ds.explain.center(at=2).yhat.values
    array([[-10.,   0.,  40.]])
    """
    check_choice("on", on, ("zero", "prediction", "first"))
    ds = open_profile(ds, "center()")
    if (transform := Transform.of(ds)) and not transform.is_linear:
        raise ValueError(
            "These curves were transformed by a function that is not linear. Centre first, and then transform."
        )
    if on == "prediction" and ("baseline" not in ds or not np.isfinite(ds["baseline"]).any()):
        raise ValueError('The mean prediction is NaN or was dropped, so on="prediction" cannot serve. Use on="zero".')
    if at is None and on != "first":
        check_own_grid(ds, "center()")
    ds = _with_symmetric_band(with_own_bands(ds)).drop_vars("p_zero", errors="ignore")
    pinned = None if at is None else _reference_weight(ds, at)
    has_errors, is_pinned = "yhat_error" in ds and "draw" in ds.dims, at is not None or on == "first"
    if has_band(ds):
        is_from_rows = meaning(ds, "uncertainty") == "rows"
        ds = with_bands_where(ds, (is_from_rows & (not is_pinned)) | (~is_from_rows & has_errors))
    shifted: dict[str, xr.Variable] = {}
    for name, followers in (("yhat", ("lower", "upper", "yhat_missing")), ("ice", ("row_prediction",))):
        if name not in ds:
            continue
        curves = ds[name]
        if pinned is not None:
            weight = pinned
        else:
            weight = _first_known(ds, curves) if on == "first" else centring_weight(ds, curves)
        shift = curve_levels(ds, curves, weight)
        if on == "prediction":
            shift = shift - for_curves(curves, ds["baseline"], ds["weight"].sum(grid_dim(ds)))
        shifted |= {key: ds[key].variable - shift.variable for key in (name, *followers) if key in ds}
        if name == "yhat" and has_errors and "yhat_error" in ds:
            shifted["yhat_error"] = ds["yhat_error"].variable - curve_levels(ds, ds["yhat_error"], weight).variable
            if has_band(ds):
                skew = centred_skew(ds, weight)
                if is_pinned and skew is not None:
                    skew = dominant_skew(skew, shifted["yhat_error"])
                shifted |= _band_of_contrast(ds, shifted, weight, skew)
    for key, values in shifted.items():
        values.attrs = ds[key].attrs
    centred = ds.assign(shifted).assign_coords(centered=on if at is None or on == "prediction" else "at")
    if on != "prediction":
        centred.attrs = {name: value for name, value in ds.attrs.items() if name != ZERO_ATTR}
    return in_order(with_checksum(with_quantity_described(centred)))


def _first_known(ds: xr.Dataset, curves: xr.DataArray) -> xr.DataArray:
    known = curves.notnull()
    return known & (known.cumsum(grid_dim(ds)) == 1)


def _with_symmetric_band(ds: xr.Dataset) -> xr.Dataset:
    """A centred curve is not bound to the response's range."""
    if "band_margin" in ds and has_band(ds):
        yhat, margin = ds["yhat"].variable, ds["band_margin"].variable
        ends = {"lower": yhat - margin, "upper": yhat + margin}
        ds = ds.assign({name: ds[name].where(margin.isnull(), end) for name, end in ends.items()})
    return ds.drop_vars("band_margin", errors="ignore")


def _band_of_contrast(
    ds: xr.Dataset, shifted: dict[str, xr.Variable], reference: xr.DataArray, skew: xr.Variable | None
) -> dict[str, xr.Variable]:
    errors, multiplier = shifted["yhat_error"], _multiplier_from_width(ds)
    se = standard_error(errors)
    if "freedom" in ds:
        dof = point_dof(ds, reference)
        _warn_of_rare_reference(ds, dof)
        is_as_recorded = meaning(ds, "ci").notnull()
        multiplier = band_multiplier(ds, errors, dof.where(is_as_recorded)).where(is_as_recorded, multiplier)
        se = se.where(dof > 0)
    band = band_around(shifted["yhat"], se, multiplier, skew)
    is_from_model = meaning(ds, "uncertainty") != "rows"
    return {key: new.where(is_from_model, shifted.get(key, ds[key].variable)) for key, new in band.items() if key in ds}


def _multiplier_from_width(ds: xr.Dataset) -> xr.Variable:
    """How many standard errors each band reaches, for a result that has lost `freedom` or `ci`."""
    se = standard_error(ds["yhat_error"].variable)
    margin = (ds["upper"] - ds["yhat"]).clip(max=ds["yhat"] - ds["lower"]).variable  # a skew moves only one end
    margins, errors = (values.where(np.isfinite(margin)).sum(grid_dim(ds)) for values in (margin, se))
    multiplier: xr.Variable = (margins / (errors.where(errors > 0))).fillna(0)
    return multiplier


def _warn_of_rare_reference(ds: xr.Dataset, dof: xr.Variable) -> None:
    if "level_freedom" not in ds:
        return
    is_lost = (dof == 0) & ds["lower"].variable.notnull()
    by_variable = is_lost.any([dim for dim in is_lost.dims if dim != "variable"])
    if names := ds["variable"].values[by_variable.values].tolist():
        warn(
            f"The band of {listing(names)} is NaN, since the level that it is measured from was fitted on too few rows "
            "or clusters. If there is a commoner level, pin the curve there with at=."
        )


def _reference_weight(ds: xr.Dataset, at: Any) -> xr.DataArray:
    """The weights that interpolate each variable's curve at its reference value."""
    names = variable_names(ds)
    values = {str(name): value for name, value in at.items()} if isinstance(at, Mapping) else dict.fromkeys(names, at)
    weight = np.zeros((len(names), ds.sizes[grid_dim(ds)]))
    for row, name in zip(weight, names, strict=True):
        if name not in values:
            raise KeyError(f"at has no value for {name!r}. Give one for every variable.")
        shares = _shares(one_variable(ds, name), name, values[name])
        row[: len(shares)] = shares
    return xr.DataArray(weight, dims=("variable", grid_dim(ds)))


def _shares(profile: xr.Dataset, name: str, value: Any) -> Array:
    points = profile["grid"].values
    if points.dtype.kind == "M":
        value = value.start_time if isinstance(value, pd.Period) else value
        value = pd.to_datetime(value, utc=True).tz_convert(None).to_datetime64()
    elif points.dtype.kind == "m":
        value = pd.Timedelta(value).to_timedelta64()
    exact = np.asarray(pd.Index(points) == (str(value) if points.dtype.kind == "U" else value))
    if exact.any():
        return exact.astype(float)
    if is_categorical(profile):
        raise KeyError(f"at={value!r} is not a level of {name!r}. {suggestion(value, points)}")
    if points.dtype.kind not in "Mm" and not is_real(value):
        raise TypeError(f"at={value!r} must be a number for {name!r}. For several variables, pass a dict.")
    line, number = as_number(points), as_number(np.array([value]))[0]
    if not line[0] <= number <= line[-1]:
        raise ValueError(f"at={value} lies outside the grid of {name!r}, which runs from {points[0]} to {points[-1]}.")
    _check_is_straight(profile, name, value, line, number)
    steps = np.arange(len(line))
    return np.asarray(np.maximum(1 - np.abs(steps - np.interp(number, line, steps)), 0))


def _check_is_straight(profile: xr.Dataset, name: str, value: Any, line: Array, number: float) -> None:
    """Raise if the curves bend across a wide gap in the grid, since an error there would be in every centred value."""
    upper, widths = max(int(np.searchsorted(line, number)), 1), np.diff(line)
    neighbours = [*widths[max(upper - 2, 0) : upper - 1], *widths[upper : upper + 1]]
    if not neighbours or widths[upper - 1] < _WIDE_GAP * max(neighbours):
        return
    curves = profile["yhat"] if "yhat" in profile else profile["ice"].mean("row")
    values = curves.transpose(..., "grid").values.reshape(-1, len(line))
    # By how much the parabola through one more point, on either side, leaves the straight line.
    bends = np.diff(np.diff(values) / widths) / (line[2:] - line[:-2])
    beside = np.abs(bends[:, max(upper - 2, 0) : upper])
    errors = beside.min(axis=1) * (number - line[upper - 1]) * (line[upper] - number)
    ranges = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    if (errors > _MOST_INTERPOLATION_ERROR * ranges).any():
        low, high = profile["grid"].values[upper - 1 : upper + 1]
        raise ValueError(
            f"at={value} lies between the grid points {low} and {high} of {name!r}, where the curve bends, so its "
            "value there is not known. Pin it at one of those two, or profile again with this value in grid=."
        )
