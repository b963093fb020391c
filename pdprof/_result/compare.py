"""Join results that share a grid."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from pdprof._errors import listing, warn
from pdprof._result.band import MEANING, meaning, with_own_bands
from pdprof._result.contributions_reading import on_one_scale
from pdprof._result.describing import DESCRIPTIONS
from pdprof._result.joint_grids import joint_dims, variable_along
from pdprof._result.kinds import ResultKind, result_kind
from pdprof._result.labels import storable
from pdprof._result.layout import FORMAT
from pdprof._result.quantity import are_described_alike, with_quantity_described
from pdprof._result.reading import in_order, one_variable, opened, variable_names
from pdprof._result.transformed import TRANSFORM_ATTR

_DESCRIBE_DATA = (
    "n", "weight", "weight_overlap", "n_missing", "observed", "observed_weight", "support", "row_value", "bandwidth",
)  # fmt: skip
# The joined result keeps these only if every part has them.
_OF_ALL = ("pairing", "response", "response_units", "exposure", "exposure_units", "output_type", "link")


def compare(results: Mapping[Any, xr.Dataset], dim: str = "model") -> xr.Dataset:
    """Join results along a new dimension, to draw or tabulate them together.

    Parameters
    ----------
    results : dict of xarray.Dataset
        Results of one kind, on the same grid and scale. The keys label the new dimension.
    dim : str, default "model"
        The name of that dimension.

    Returns
    -------
    xarray.Dataset
        The results' data variables, such as ``yhat``, along `dim`. What describes the data, such as ``n``, gains the
        dimension only if it differs between the results.

    Raises
    ------
    ValueError
        If the results differ in grid, scale or centring, or only some are differences or transformed.

    See Also
    --------
    pdprof.profile : Takes a dict of models, and gives their difference with ``versus="model"``.

    Notes
    -----
    Each band keeps its own meaning. Refits on the same samples share their draws of ``yhat_error``, and any other
    result gets draws of its own. Results that differ in response, units or exposure are joined with a warning.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"x": [1, 2, 3]})
    >>> old, new = df.explain.profile(lambda d: d.x, "x"), df.explain.profile(lambda d: d.x**2, "x")
    >>> both = pdprof.compare({"old": old, "new": new})
    >>> both.yhat.sel(variable="x").to_pandas()  # doctest: +NORMALIZE_WHITESPACE
    grid     1    2    3
    model
    old    1.0  2.0  3.0
    new    1.0  4.0  9.0
    """
    if not isinstance(results, Mapping) or not all(isinstance(result, xr.Dataset) for result in results.values()):
        raise TypeError('compare takes a dict of results, such as {"old": a, "new": b}.')
    if not results:
        raise ValueError("results is empty. Put at least one result in it.")
    parts = [with_own_bands(opened(result)) for result in results.values()]
    if any(dim in part.dims or dim in part.data_vars for part in parts):
        raise ValueError(f"The results already have {dim!r}. Choose another name with dim=.")
    if any(result_kind(part) is ResultKind.CONTRIBUTIONS for part in parts):
        parts = on_one_scale(parts)
    first = parts[0]
    matched = (_matched(first, part, key) for key, part in zip(results, parts, strict=True))
    parts = [part.drop_vars(dim, errors="ignore") for part in matched]
    parts = _with_common_draws(_with_own_meanings(parts))
    shared = [name for name in _DESCRIBE_DATA if _is_shared(name, parts)]
    joined = xr.concat(
        [part.drop_vars(shared) for part in parts], dim, data_vars="all", coords="different", compat="equals",
        join="exact", combine_attrs="drop_conflicts",
    )  # fmt: skip
    joined = joined.assign({name: first[name].variable for name in shared})
    joined.attrs = {
        name: value
        for name, value in joined.attrs.items()
        if name not in _OF_ALL or all(name in part.attrs for part in parts)
    }
    if ("yhat" in first or "ice" in first) and not are_described_alike(parts):
        joined = with_quantity_described(joined)
    return in_order(joined.assign_coords({dim: storable(list(results))[0]})).assign_attrs(pdprof_format=FORMAT)


def _with_own_meanings(parts: list[xr.Dataset]) -> list[xr.Dataset]:
    """What differs between the bands becomes a coordinate, so that no band passes for another's kind."""
    for name in MEANING:
        meanings = [meaning(part, name) for part in parts]
        if any(name in part.coords for part in parts) or not all(value.equals(meanings[0]) for value in meanings):
            parts = [part.assign_coords({name: value}) for part, value in zip(parts, meanings, strict=True)]
            for part in parts:
                part.attrs = {key: value for key, value in part.attrs.items() if key != name}
        elif name == "uncertainty" and meanings[0].values.item():
            parts = [part.assign_attrs(uncertainty=meanings[0].values.item()) for part in parts]
    return parts


def _with_common_draws(parts: list[xr.Dataset]) -> list[xr.Dataset]:
    """Errors that stand in the same draw are taken to be paired, so only those that are may do so."""
    if not any("draw" in part.dims for part in parts):
        return parts
    draws: list[list[int]] = [part["draw"].values.tolist() if "draw" in part.dims else [] for part in parts]
    samples = [part.attrs.get("pairing", index) for index, part in enumerate(parts)]
    keys = [[(sample, draw) for draw in of_part] for sample, of_part in zip(samples, draws, strict=True)]
    position = {key: index for index, key in enumerate(dict.fromkeys(key for of_part in keys for key in of_part))}
    every = np.arange(len(position))
    return [
        part.assign_coords(draw=[position[key] for key in of_part]).reindex(draw=every, fill_value=0.0)
        if of_part
        else part.assign_coords(draw=every)
        for part, of_part in zip(parts, keys, strict=True)
    ]


def _is_shared(name: str, parts: list[xr.Dataset]) -> bool:
    return all(name in part.data_vars and part[name].variable.equals(parts[0][name].variable) for part in parts)


def _matched(first: xr.Dataset, other: xr.Dataset, key: Any) -> xr.Dataset:
    """`other` in the order of `first`."""
    if set(first.dims) - {"draw"} != set(other.dims) - {"draw"}:
        raise ValueError(
            f"{key!r} has dimensions {listing(other.dims)}, and the first result {listing(first.dims)}. "
            "Make both with the same options, or select from them with .sel or .explain[...]."
        )
    for dim in (dim for dim in first.dims if dim != "draw"):
        ours, theirs = first.indexes[dim], other.indexes[dim]
        if dim == "point" or ours.equals(theirs):
            continue
        if ours.is_unique and len(ours) == len(theirs) and ours.isin(theirs).all():
            other = other.isel({dim: theirs.get_indexer(ours)})
        elif str(dim).startswith("grid"):
            raise _different_grids(key, variable_along(first, str(dim)))
        else:
            raise ValueError(f"{key!r} differs from the first result along {dim!r}. Select what they share with .sel.")
    for dim in joint_dims(first):
        if variable_along(first, dim) != variable_along(other, dim):
            raise ValueError(f"{key!r} is a joint profile of other variables than the first result.")
    if "point" in first.dims:
        for name in variable_names(first):
            if not np.array_equal(one_variable(first, name)["grid"], one_variable(other, name)["grid"]):
                raise _different_grids(key, name)
    _check_alike(first, other, key)
    if "point" not in first.dims:
        return other
    texts = [name for name in ("label", "grid_type", *DESCRIPTIONS.values()) if name in first.coords]
    other = other.drop_vars(DESCRIPTIONS.values(), errors="ignore")
    return other.assign_coords({name: first[name].variable for name in texts})


def _check_alike(first: xr.Dataset, other: xr.Dataset, key: Any) -> None:
    """Raise if the values are on different scales, and warn if they are of different things."""
    ours, theirs = _scale_of(first), _scale_of(other)
    for name in ours:
        if name in theirs and ours[name] != theirs[name]:
            raise ValueError(
                f"{key!r} has {name}={theirs[name]!r} and the first result {ours[name]!r}, so their values are not "
                "on one scale. Make both in the same way."
            )
    for name in ("response", "response_units", "exposure", "exposure_units", "versus_label"):
        if name in first.attrs and name in other.attrs and first.attrs[name] != other.attrs[name]:
            warn(
                f"{key!r} has {name}={other.attrs[name]!r} and the first result {first.attrs[name]!r}: they are not "
                "alike."
            )


def _scale_of(ds: xr.Dataset) -> dict[str, Any]:
    settings = {name: ds.attrs.get(name) for name in ("versus", TRANSFORM_ATTR)}
    settings["centered"] = ds["centered"].values.tolist() if "centered" in ds.coords else None
    settings["var"] = ds["bin"].attrs.get("variable") if "bin" in ds.coords else None
    return settings | ({"scale": ds.attrs["scale"]} if "scale" in ds.attrs else {})


def _different_grids(key: Any, name: Any) -> ValueError:
    return ValueError(
        f"The grid of {name!r} in {key!r} differs from the first result's, so their points cannot be paired. "
        f"Share one: pass a dict of models to a single call, or grid={{{name!r}: first.explain[{name!r}].grid.values}}."
    )
