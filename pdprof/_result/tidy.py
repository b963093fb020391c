"""A result as a table."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._result.band import MEANING, with_own_bands
from pdprof._result.contributions_reading import contributions_frame
from pdprof._result.kinds import ResultKind, result_kind
from pdprof._result.layout import LEADING
from pdprof._result.reading import opened

_BOOKKEEPING = (
    "weight_overlap", "grid_type", "row_label", "point", "band_check", "band_margin", "band_skew", "level_freedom",
    "tested_points",
)  # fmt: skip


def to_frame(ds: xr.Dataset) -> pd.DataFrame:
    """Give a result as a tidy DataFrame, with a row for each value.

    Parameters
    ----------
    ds : xarray.Dataset
        Any result of pdprof that is a Dataset.

    Returns
    -------
    DataFrame
        A column for each dimension, such as ``variable`` and ``grid``, and for each data variable, such as ``yhat``.
        Its ``attrs`` say what any band is. In a profile of several variables, ``grid`` is a number and ``label`` the
        value as text. Contributions get a ``rank`` by size within each case, among the result's variables: 1 is the
        largest.

    See Also
    --------
    pdprof.plot : Draw the result instead.

    Notes
    -----
    Unlike xarray's ``to_dataframe``, this leaves out the padding of short grids, and ``yhat_error``. Intervals and
    tests that arithmetic has parted from their values are left out too, with a warning.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"area": [30, 50, 70], "town": ["Lund", "Oslo", "Oslo"]})
    >>> ds = df.explain.profile(lambda d: 10 * d.area + 300 * (d.town == "Oslo"))
    >>> ds.explain.to_frame()[["variable", "label", "yhat", "n"]]
      variable label   yhat  n
    0     area    30  500.0  1
    1     area    50  700.0  1
    2     area    70  900.0  1
    3     town  Lund  500.0  1
    4     town  Oslo  800.0  2
    """
    if result_kind(ds) is ResultKind.CONTRIBUTIONS:
        return contributions_frame(ds)
    ds = with_own_bands(opened(ds)).drop_dims("draw", errors="ignore")
    dims = [dim for dim in (*LEADING, "variable") if dim in ds.dims]
    dims += [str(dim) for dim in ds.dims if dim not in dims]
    if "yhat" in ds and "cluster" in ds.dims:
        ds = ds.drop_dims("row", errors="ignore")
        dims = [dim for dim in dims if dim != "row"]
    frame = _long_frame(ds, dims)
    if "point" in ds.dims:
        frame = frame[frame["grid"].notna()]
    if result_kind(ds) is ResultKind.CALIBRATION and "label" in frame:
        frame = frame[(frame["label"] != "") | (frame["n"] > 0)]
    if {"row_group", "group"} <= set(frame.columns):
        row_group, shown = frame["row_group"], frame["group"]
        is_own = (row_group == shown) | (row_group.isna() & shown.isna())
        # A group without any individual curve keeps one copy of its profile.
        is_bare = ~is_own.groupby(shown, dropna=False).transform("any") & (frame["row"] == frame["row"].iloc[0])
        of_rows = [name for name in frame.columns if name == "ice" or name.startswith("row")]
        frame = frame[is_own | is_bare]
        frame = frame.assign(**{name: frame[name].where(is_own[frame.index]) for name in of_rows})
    first = [name for name in (*LEADING, "variable", "grid", "bin", "label") if name in frame.columns]
    rest = [name for name in frame.columns if name not in first and name not in _BOOKKEEPING]
    frame = frame[first + rest].reset_index(drop=True)
    frame.attrs = {
        name: ds.attrs[name] for name in (*MEANING, "versus", "versus_label", "transform") if name in ds.attrs
    }
    return frame


def _long_frame(ds: xr.Dataset, dims: list[str]) -> pd.DataFrame:
    """A row for each combination of `dims`, except that a group meets only its own individual curves and the first."""
    if "row_group" not in ds.coords or not (ds.sizes.get("group") and ds.sizes.get("row")):
        return ds.to_dataframe(dims).reset_index()
    owners, is_first = pd.Index(ds["row_group"].values), np.arange(ds.sizes["row"]) == 0
    parts = [
        ds.isel(group=[group], row=owners.isin([label]) | is_first).to_dataframe(dims).reset_index()
        for group, label in enumerate(ds["group"].values)
    ]
    # Kinds and models come before groups in the order of the rows.
    blocks = math.prod(ds.sizes[dim] for dim in dims[: dims.index("group")])
    block_of = np.concatenate([np.arange(blocks).repeat(len(part) // blocks) for part in parts])
    return pd.concat(parts, ignore_index=True).take(np.argsort(block_of, kind="stable"))
