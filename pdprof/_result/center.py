"""Shift curves to a common level."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._errors import check_choice, is_real, suggestion
from pdprof._result.curvewise import along_grid, curve_levels, for_curves
from pdprof._result.labels import as_number
from pdprof._result.reading import (
    check_own_grid,
    grid_dim,
    in_order,
    is_categorical,
    one_variable,
    open_profile,
    variable_names,
)
from pdprof._stats.arrays import Array


def center(ds: xr.Dataset, on: Literal["zero", "prediction", "first"] = "zero", *, at: Any = None) -> xr.Dataset:
    """Shift each curve, so that shapes can be compared.

    Parameters
    ----------
    on : {"zero", "prediction", "first"}
        Give each curve a ``weight``-mean of zero or of the mean prediction, or start it at zero.
    at : value, or dict of values by variable
        Pin each curve at this value of the variable instead: to zero, or with ``on="prediction"`` to the
        mean prediction. Between two points, the curve is interpolated.

    Returns
    -------
    xarray.Dataset
        Bands, ``yhat_missing`` and ``row_prediction`` move with their curves; ``se`` stays as it was.
    """
    check_choice("on", on, ("zero", "prediction", "first"))
    ds = open_profile(ds, "center()")
    if on == "prediction" and not np.isfinite(ds["baseline"]).any():
        raise ValueError('The mean prediction is NaN, so on="prediction" cannot serve. Use on="zero".')
    if at is None and on != "first":
        check_own_grid(ds, "center()")
    weight = ds["weight"] if at is None else _reference_weight(ds, at)
    shifted: dict[str, xr.Variable] = {}
    for name, followers in (("yhat", ("lower", "upper", "yhat_missing")), ("ice", ("row_prediction",))):
        if name not in ds:
            continue
        curves = ds[name]
        if on == "first" and at is None:
            shift = along_grid(_first_value, ds, curves)
        else:
            shift = curve_levels(ds, curves, for_curves(curves, weight))
        if on == "prediction":
            shift = shift - for_curves(curves, ds["baseline"], ds["weight"].sum(grid_dim(ds)))
        moved = [key for key in (name, *followers) if key in ds]
        shifted |= {key: (ds[key].variable - shift.variable) for key in moved}
    for key, values in shifted.items():
        values.attrs = ds[key].attrs
    return in_order(ds.assign(shifted).assign_coords(centered=on if at is None or on == "prediction" else "at"))


def _first_value(curves: Array) -> Array:
    return np.take_along_axis(curves, np.isnan(curves).argmin(axis=-1, keepdims=True), axis=-1)[..., 0]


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


def _shares(one: xr.Dataset, name: str, value: Any) -> Array:
    points = one["grid"].values
    if points.dtype.kind == "M":
        value = pd.to_datetime(value, utc=True).tz_convert(None).to_datetime64()
    elif points.dtype.kind == "m":
        value = pd.Timedelta(value).to_timedelta64()
    exact = np.asarray(pd.Index(points) == (str(value) if points.dtype.kind == "U" else value))
    if exact.any():
        return exact.astype(float)
    if is_categorical(one):
        raise KeyError(f"at={value!r} is not a level of {name!r}. {suggestion(value, points)}")
    if points.dtype.kind not in "Mm" and not is_real(value):
        raise TypeError(f"at={value!r} must be a number for {name!r}. For several variables, pass a dict.")
    line, number = as_number(points), as_number(np.array([value]))[0]
    if not line[0] <= number <= line[-1]:
        raise ValueError(f"at={value} lies outside the grid of {name!r}, which runs from {points[0]} to {points[-1]}.")
    steps = np.arange(len(line))
    return np.asarray(np.maximum(1 - np.abs(steps - np.interp(number, line, steps)), 0))
