"""Join results that share a grid."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from pdprof._errors import listing, warn
from pdprof._result.labels import storable
from pdprof._result.layout import FORMAT
from pdprof._result.reading import in_order, one_variable, opened, variable_names

_DESCRIBE_DATA = ("n", "weight", "weight_overlap", "n_missing", "observed", "support", "row_value", "bandwidth")


def compare(results: Mapping[Any, xr.Dataset], dim: str = "model") -> xr.Dataset:
    """Join results along a new dimension, refusing any whose grids differ.

    Parameters
    ----------
    results : dict of Dataset
        Its keys label the new dimension.
    dim : str
        The name of that dimension.

    Returns
    -------
    xarray.Dataset
        What describes the data, such as ``n``, gains the dimension only if it differs between results.

    Examples
    --------
    >>> import pandas as pd
    >>> df = pd.DataFrame({"x": [1, 2, 3]})
    >>> old, new = (df.explain.profile(f, "x") for f in (lambda d: d.x, lambda d: d.x**2))
    >>> compare({"old": old, "new": new}).yhat.dims
    ('model', 'variable', 'grid')
    """
    if not isinstance(results, Mapping) or not all(isinstance(one, xr.Dataset) for one in results.values()):
        raise TypeError('compare takes a dict of results, such as {"old": a, "new": b}.')
    if not results:
        raise ValueError("results is empty. Put at least one result in it.")
    parts = [opened(one) for one in results.values()]
    if any(dim in part.dims or dim in part.data_vars for part in parts):
        raise ValueError(f"The results already have {dim!r}. Choose another name with dim=.")
    first = parts[0]
    matched = (_matched(first, part, key) for key, part in zip(results, parts, strict=True))
    parts = [part.drop_vars(dim, errors="ignore") for part in matched]
    shared = [name for name in _DESCRIBE_DATA if _is_shared(name, parts)]
    joined = xr.concat(
        [part.drop_vars(shared) for part in parts], dim, data_vars="all", coords="different", compat="equals",
        join="exact", combine_attrs="drop_conflicts",
    )  # fmt: skip
    joined = joined.assign({name: first[name].variable for name in shared})
    return in_order(joined.assign_coords({dim: storable(list(results))[0]})).assign_attrs(pdprof_format=FORMAT)


def _is_shared(name: str, parts: list[xr.Dataset]) -> bool:
    return all(name in part and part[name].variable.equals(parts[0][name].variable) for part in parts)


def _matched(first: xr.Dataset, other: xr.Dataset, key: Any) -> xr.Dataset:
    """`other` in the order of `first`."""
    if set(first.dims) != set(other.dims):
        raise ValueError(
            f"{key!r} has dimensions {listing(other.dims)}, and the first result {listing(first.dims)}. "
            "Make both with the same options, or select from them with .sel or .explain[...]."
        )
    for dim in first.dims:
        ours, theirs = first.indexes[dim], other.indexes[dim]
        if dim == "point" or ours.equals(theirs):
            continue
        if ours.is_unique and len(ours) == len(theirs) and ours.isin(theirs).all():
            other = other.isel({dim: theirs.get_indexer(ours)})
        elif str(dim).startswith("grid"):
            raise _different_grids(key, first[dim].attrs.get("long_name", dim))
        else:
            raise ValueError(f"{key!r} differs from the first result along {dim!r}. Select what they share with .sel.")
    for dim in (dim for dim in first.dims if str(dim).startswith("grid_")):
        if first[dim].attrs.get("long_name") != other[dim].attrs.get("long_name"):
            raise ValueError(f"{key!r} is a joint profile of other variables than the first result.")
    if "point" in first.dims:
        for name in variable_names(first):
            if not np.array_equal(one_variable(first, name)["grid"], one_variable(other, name)["grid"]):
                raise _different_grids(key, name)
        other = other.assign_coords({name: first[name].variable for name in ("label", "grid_type")})
    if ("centered" in first.coords) != ("centered" in other.coords):
        raise ValueError(f"Only one of {key!r} and the first result was centred. Centre both, or neither.")
    its_own = _settings(other)
    for name, setting in _settings(first).items():
        if its_own.get(name, setting) != setting:
            warn(f"{key!r} has {name}={its_own[name]!r} and the first result {setting!r}: they are not alike.")
    return other


def _settings(ds: xr.Dataset) -> dict[str, Any]:
    """Those that change what the values mean."""
    found = {name: ds.attrs[name] for name in ("scale", "ci") if name in ds.attrs}
    return found | ({"centered": ds["centered"].values.tolist()} if "centered" in ds.coords else {})


def _different_grids(key: Any, name: Any) -> ValueError:
    return ValueError(
        f"The grid of {name!r} in {key!r} differs from the first result's, so their points cannot be paired. "
        f"Share one: pass a dict of models to a single call, or grid={{{name!r}: first.explain[{name!r}].grid.values}}."
    )
