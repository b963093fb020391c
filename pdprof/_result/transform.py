"""Apply a monotone function to curves and their bands."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from pdprof._result.band import with_checksum, with_own_bands
from pdprof._result.quantity import with_quantity_described
from pdprof._result.reading import in_order, open_profile
from pdprof._result.transformed import TRANSFORM_ATTR, ZERO_ATTR, Transform, is_centred
from pdprof._stats.arrays import Array

_CURVES = ("yhat", "lower", "upper", "yhat_missing", "ice", "row_prediction")
_OF_TARGET = ("observed", "predicted")
_OF_ERRORS = ("se", "band_margin", "band_skew", "yhat_error", "draw", "freedom", "level_freedom")
_TRIED_VALUES = 101
_ROUNDING = 1e-12

Function = Callable[[Array], Any]


def transform(ds: xr.Dataset, f: Function, units: str | None = None) -> xr.Dataset:
    """Apply a monotone function to the curves and their bands.

    Use it to change units. Under a log link, ``np.exp`` of a centred profile with ``scale="link"`` gives relativities.

    Parameters
    ----------
    ds : xarray.Dataset
        A result of `profile` or `regions`.
    f : function
        From an array to an array. It must only rise or only fall over the result's values. It gets them as they stand,
        so as differences if the curves are centred, accumulated or from ``versus``.
    units : str, optional
        The new units, for the attributes of ``yhat`` and the axis of a figure.

    Returns
    -------
    xarray.Dataset
        The profile with `f` applied to ``yhat``, ``ice``, ``lower`` and ``upper``. ``baseline``, ``observed`` and
        ``predicted`` follow if they are on the curves' scale, and are otherwise dropped. ``p_flat`` and ``p_zero`` are
        kept. A linear function rescales ``se`` and ``yhat_error``. Any other drops them, and the result can then no
        longer be centred.

    See Also
    --------
    pdprof.center : Shift the curves first.
    pdprof.wrap : Apply a function to each prediction, before the mean is taken.

    Notes
    -----
    A monotone function of an interval's ends is an interval for that function of the value, at the same confidence
    level. It is applied to each mean, and not to the rows behind it.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> ds = pd.DataFrame({"x": [1, 2, 3]}).explain.profile(lambda d: d.x / 4, "x")
    >>> percent = ds.explain.transform(lambda share: 100 * share, units="%")
    >>> percent.yhat.values, percent.yhat.units
    (array([[25., 50., 75.]]), '%')
    """
    if not callable(f):
        raise TypeError(f"f={f!r} must be a function, such as np.exp.")
    if units is not None and not isinstance(units, str):
        raise TypeError(f'units={units!r} must be text, such as "%".')
    ds = with_own_bands(open_profile(ds, "transform()"))
    if ds.attrs.get("scale") == "link" or is_centred(ds):
        ds = ds.drop_vars([*_OF_TARGET, "observed_weight"], errors="ignore")
    shape = _Shape.of(f, [ds[name].values for name in (*_CURVES, *_OF_TARGET) if name in ds])
    if not shape.is_proportional:
        _check_one_scale(ds)
        if is_centred(ds) or _holds_effects(ds):
            ds = ds.drop_vars("baseline", errors="ignore")

    names = [name for name in (*_CURVES, *_OF_TARGET, "baseline") if name in ds]
    new = {name: _applied(f, ds[name].values) for name in names}
    if "lower" in new and "upper" in new and not shape.rises:
        new["lower"], new["upper"] = new["upper"], new["lower"]
    if shape.slope is None:
        ds = ds.drop_vars(_OF_ERRORS, errors="ignore")
    else:
        slope = shape.slope
        factors = {"se": abs(slope), "band_margin": abs(slope), "band_skew": slope, "yhat_error": slope}
        new |= {name: factor * ds[name].values for name, factor in factors.items() if name in ds}
    result = ds.assign({name: ds[name].variable.copy(data=values) for name, values in new.items()})
    result.attrs = _attrs(ds, f, shape, units)
    return in_order(with_checksum(with_quantity_described(result)))


@dataclass(frozen=True)
class _Shape:
    """What a function does over a result's values."""

    rises: bool
    slope: float | None  # None unless it is linear
    is_proportional: bool
    is_exp: bool

    @classmethod
    def of(cls, f: Function, arrays: list[Array]) -> Self:
        values = np.concatenate([array[np.isfinite(array)] for array in arrays])
        if not len(values):
            raise ValueError("The result holds no finite value to transform.")
        x = np.union1d(values, np.linspace(values.min(), values.max(), _TRIED_VALUES))
        y = _applied(f, x)
        where = f"over the values of the curves and bands, from {x[0]:.6g} to {x[-1]:.6g}"
        if np.isnan(y).any():
            raise ValueError(f"f gives NaN at {x[np.isnan(y)][0]:.6g}. It must be defined {where}.")
        rounding = _ROUNDING * np.abs(y[np.isfinite(y)]).max(initial=0)
        rises = bool(y[-1] >= y[0])
        rising = y if rises else -y
        if (rising < np.maximum.accumulate(rising) - rounding).any():
            raise ValueError(f"f is not monotone {where}, so a band would not stay a band. It must only rise or fall.")
        with np.errstate(all="ignore"):
            is_exp = np.allclose(y, np.exp(x), rtol=_ROUNDING, atol=0)
            # Flat curves cannot tell a line from a bend, so the line must also reach the function's value at 0.
            x, y = np.append(x, 0), np.append(y, _applied(f, np.zeros(1)))
            low, high = x.argmin(), x.argmax()
            slope = (y[high] - y[low]) / (x[high] - x[low])
            off_line = np.abs(y - y[-1] - slope * x).max()
        is_linear = bool(np.isfinite(y).all() and np.ptp(x[:-1]) > 0 and off_line <= rounding)
        return cls(rises, float(slope) if is_linear else None, is_linear and abs(y[-1]) <= rounding, is_exp)


def _applied(f: Function, values: Array) -> Array:
    """`f` of the values that are not NaN."""
    known = ~np.isnan(values)
    with np.errstate(all="ignore"):
        mapped = np.asarray(f(values[known]), dtype=float)
    if mapped.shape != (known.sum(),):
        raise ValueError("f must return one number for each value of the array that it is given, as np.exp does.")
    result = np.full(values.shape, np.nan)
    result[known] = mapped
    return result


def _holds_effects(ds: xr.Dataset) -> bool:
    """Whether any curve is an accumulated effect that still lies about 0."""
    return "kind" in ds.coords and "centered" not in ds.coords and bool((ds["kind"] == "accumulated").any())


def _check_one_scale(ds: xr.Dataset) -> None:
    if _holds_effects(ds) and ((ds["kind"] != "accumulated").any() or "ice" in ds or "observed" in ds):
        raise ValueError(
            "Accumulated effects lie about 0 and the result's other values are predictions, so f cannot suit both. "
            'Bring them to one level first, with .explain.center("prediction") or .explain.center().'
        )


def _attrs(ds: xr.Dataset, f: Function, shape: _Shape, units: str | None) -> dict[Any, Any]:
    attrs = {name: value for name, value in ds.attrs.items() if name not in ("response_units", ZERO_ATTR)}
    attrs[TRANSFORM_ATTR] = _kind_of_transform(ds, shape).value
    if units:
        attrs["response_units"] = units
    if "versus" in attrs:
        attrs[ZERO_ATTR] = _applied(f, np.array([ds.attrs.get(ZERO_ATTR, 0.0)])).item()
    return attrs


def _kind_of_transform(ds: xr.Dataset, shape: _Shape) -> Transform:
    earlier = Transform.of(ds)
    if earlier is None and shape.is_exp and ds.attrs.get("link"):
        is_contrast = is_centred(ds) or _holds_effects(ds) or "versus" in ds.attrs
        return Transform.RATIO if is_contrast else Transform.EXP
    if shape.slope is None or (earlier and not earlier.is_linear):
        return Transform.OTHER
    return Transform.RISING_LINE if shape.rises == (earlier is not Transform.FALLING_LINE) else Transform.FALLING_LINE
