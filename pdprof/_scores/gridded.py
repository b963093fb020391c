"""R² and correlation of DataArrays, over some dimensions and for each cell of the others."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import LeftOutWarning, suggestion, warn
from pdprof._inputs.rows import check_total_weight, check_weights
from pdprof._partitions.blocks import reduce_blocks
from pdprof._partitions.gridded import exactly_aligned
from pdprof._scores.undefined import Faults, fault
from pdprof._stats.arrays import Array
from pdprof._stats.fit import fit_moments, fit_scores
from pdprof._stats.moments import Moments, Numbers

Dims = Hashable | Iterable[Hashable] | None


@with_shared_parameters
def r2(observed: xr.DataArray, pred: Any, dim: Dims = None, weights: xr.DataArray | None = None) -> xr.DataArray:
    """Measure how well predictions fit the observed values in this array, as R² over some dimensions.

    Parameters
    ----------
    {observed_array}
    pred : DataArray or array
        The predictions. A DataArray is paired by its labels, and must have all of this array's. A plain array must have
        the same shape.
    {dim}
    {weights_array}

    Returns
    -------
    DataArray
        Named ``r2``, over the dimensions that remain. It is lazy if any array is chunked.

    See Also
    --------
    pdprof.r2 : The same for a table or a Dataset, which also takes a model.

    Notes
    -----
    R² = 1 − Σ(y − ŷ)² / Σ(y − ȳ)², never clipped. Cells that lack either value are dropped. An undefined value is NaN
    with a warning, or raises ValueError if no dimension remains. In a lazy result it is NaN without a warning.

    Examples
    --------
    >>> import xarray as xr
    >>> import pdprof
    >>> y = xr.DataArray([[1, 2, 3], [2, 4, 6]], dims=("place", "time"))
    >>> y.explain.r2(y + 1, "time").values.round(3).tolist()
    [-0.5, 0.625]
    """
    arrays, dims = _inputs(observed, pred, "pred", dim, weights)
    if not any(array.chunks for array in arrays):
        lacking = int((arrays[0].notnull() & arrays[1].isnull() & (arrays[2] > 0)).sum())
        if lacking:
            warn(f"{lacking:,} values were dropped, because pred is missing (NaN) there.", LeftOutWarning)
    return _reduce(arrays, dims, "R²", fit_moments, _r2_of).rename("r2")


@with_shared_parameters
def corr_r(observed: xr.DataArray, other: Any, dim: Dims = None, weights: xr.DataArray | None = None) -> xr.DataArray:
    """Correlate this array with another, over some dimensions.

    Parameters
    ----------
    {observed_array}
    other : DataArray or array
        The values to correlate with. A DataArray is paired by its labels, and must have all of this array's. A plain
        array must have the same shape.
    {dim}
    {weights_array}

    Returns
    -------
    DataArray
        Named ``r``, over the dimensions that remain. It is lazy if any array is chunked.

    See Also
    --------
    pdprof.corr_r : The same for the columns of a table, or the variables of a Dataset.

    Notes
    -----
    This is Pearson's r = Σ(x − x̄)(y − ȳ) / √(Σ(x − x̄)² Σ(y − ȳ)²). Cells that lack either value are dropped. An
    undefined value is NaN with a warning, or raises ValueError if no dimension remains. In a lazy result it is NaN
    without a warning.

    Examples
    --------
    >>> import xarray as xr
    >>> import pdprof
    >>> heat = xr.DataArray([[1, 2, 3], [6, 4, 2]], dims=("place", "time"))
    >>> heat.explain.corr_r(xr.DataArray([10, 20, 30], dims="time"), "time").values.round(3).tolist()
    [1.0, -1.0]
    """
    arrays, dims = _inputs(observed, other, "other", dim, weights)
    return _reduce(arrays, dims, "The correlation", _pair_moments, _r_of).rename("r")


def _pair_moments(first: Numbers, second: Numbers, weights: Array) -> Moments:
    return Moments.of([first, second], weights)


def _r2_of(moments: Moments) -> Array:
    return fit_scores(moments)["r2"]


def _r_of(moments: Moments) -> Array:
    return moments.correlation[..., 0, 1]


def _inputs(
    observed: xr.DataArray, other: Any, name: str, dim: Dims, weights: Any
) -> tuple[list[xr.DataArray], list[Any]]:
    """The three arrays in one shape, with the dimensions to reduce last."""
    arrays = [observed]
    for argument, given in ((name, other), ("weights", xr.DataArray(1.0) if weights is None else weights)):
        if not isinstance(given, xr.DataArray):
            if np.shape(given) != observed.shape:
                raise ValueError(
                    f"{argument} has shape {np.shape(given)} and the array {observed.shape}. The lengths must match, "
                    "or pass a DataArray to pair by dimension."
                )
            given = xr.DataArray(given, dims=observed.dims)
        arrays.append(exactly_aligned(observed, given, argument))
    for argument, array in zip(("The array", name, "weights"), arrays, strict=True):
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{argument} must hold numbers, but has dtype {array.dtype}. Convert it first.")
    if arrays[1].dims and not set(arrays[1].dims) & set(observed.dims):
        raise ValueError(f"{name} has dimensions {arrays[1].dims}, none of them the array's. Rename them to pair up.")
    if any(array.chunks for array in arrays):  # before broadcasting, which must not build a whole array
        one_axis = next({array.dims[0]: array.shape[0]} for array in arrays if array.chunks)
        arrays = [array if array.ndim else array.expand_dims(one_axis) for array in arrays]  # a scalar has no chunks
        arrays = [array if array.chunks else array.chunk() for array in arrays]
    arrays = list(xr.broadcast(*xr.align(*arrays, join="exact")))
    known = arrays[0].dims
    dim = observed.dims if dim is None or dim is ... else dim
    dims = list(dim) if isinstance(dim, Iterable) and not isinstance(dim, str) else [dim]
    for one in dims:
        if one not in known:
            raise KeyError(f"dim: there is no dimension {one!r}. {suggestion(one, known)}")
    if not dims or not arrays[0].size:
        raise ValueError("There is nothing to reduce: dim or the array is empty.")
    return [array.transpose(..., *dims) for array in arrays], dims


def _summarise(summarise: Callable[..., Moments], count: int, *blocks: Array) -> Moments:
    first, second, weights = (block.reshape(*block.shape[:-count], -1) for block in blocks)
    check_weights(weights, "weights")
    return summarise(Numbers.of(first), Numbers.of(second), weights.astype(float))


def _reduce(
    arrays: list[xr.DataArray],
    dims: list[Any],
    statistic: str,
    summarise: Callable[..., Moments],
    finish: Callable[[Moments], Array],
) -> xr.DataArray:
    job = partial(_summarise, summarise, len(dims))
    if any(array.chunks for array in arrays):
        values = reduce_blocks([array.data for array in arrays], len(dims), job, finish)
    else:
        moments = job(*(array.values for array in arrays))
        check_total_weight(float(arrays[2].sum()))
        values = finish(moments)
        _report(moments, values, statistic)
    coords = {name: coord for name, coord in arrays[0].coords.items() if not set(coord.dims) & set(dims)}
    return xr.DataArray(values, coords, arrays[0].dims[: -len(dims)])


def _report(moments: Moments, values: Array, statistic: str) -> None:
    # Cells without any data, as under a land mask, are no news in a map.
    n, faults = moments.n[..., 0, 0], Faults(statistic)
    undefined = np.isnan(values) & ((n > 0) | (not values.ndim))
    for side, subject in enumerate(("the array", "its counterpart")):
        sd = moments.sd[..., side, 0][undefined]
        cases = np.column_stack([np.minimum(n[undefined], 2), np.sign(np.nan_to_num(sd, nan=-1))])
        for (rows, sign), count in zip(*np.unique(cases, axis=0, return_counts=True), strict=True):
            if cause := fault(rows, np.nan if sign < 0 else sign):
                faults.add(subject, cause + f" in {count:,} cells" * bool(values.ndim))
    faults.report(as_error=not values.ndim)
