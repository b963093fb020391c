"""Write a result as plain JSON values, and find what a later result has lost or changed."""

import math

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

WORDING = {"advice", "engine_reason"}  # these must be there, in any words


def describe(result):
    if isinstance(result, xr.Dataset):
        variables = {str(name): _array(array) for name, array in result.data_vars.items()}
        return {"type": "Dataset", "variables": variables, "coords": _coords(result), "attrs": _attrs(result)}
    if isinstance(result, xr.DataArray):
        return {"type": "DataArray", "name": result.name, "coords": _coords(result), **_array(result)}
    if isinstance(result, pd.DataFrame):
        columns = {str(name): "text" if name in WORDING else _values(column) for name, column in result.items()}
        return {"type": "DataFrame", "order": list(columns), "columns": columns, **_labels(result)}
    if isinstance(result, pd.Series):
        entries = dict(zip(map(str, result.index), _plain(result.tolist()), strict=True))
        names = {"name": _plain(result.name), "index names": list(result.index.names)}
        return {"type": "Series", "order": list(entries), "entries": entries, **names}
    if isinstance(result, Figure):
        return {"type": "Figure", "has data": any(ax.has_data() for ax in result.axes)}
    return _plain(result)


def differences(then, now, where=""):
    """A line for each loss or change. New variables, coordinates, columns, entries and attributes are neither."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key not in now:
                yield f"{where}/{key} is gone"
            else:
                found = [name for name in now[key] if name in value] if key == "order" else now[key]
                yield from differences(value, found, f"{where}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        changed = [i for i, pair in enumerate(zip(then, now, strict=True)) if any(differences(*pair))]
        if changed:
            i = changed[0]
            yield f"{where}[{i}] was {then[i]!r} and is {now[i]!r} ({len(changed)} of {len(then)} changed)"
    elif not _same(then, now):
        yield f"{where} was {then!r:.200} and is {now!r:.200}"


def _same(then, now):
    if isinstance(then, float) and isinstance(now, float):
        return math.isclose(then, now, rel_tol=1e-8, abs_tol=1e-9)
    return type(then) is type(now) and then == now


def _array(array):
    return {"dims": list(array.dims), "shape": list(array.shape), "values": _values(array), "attrs": _attrs(array)}


def _coords(result):
    return {str(name): _array(coord) for name, coord in result.coords.items()}


def _labels(table):
    names = {"index names": list(table.index.names), "column names": list(table.columns.names)}
    return {"index": _plain(table.index.tolist()), **names, "attrs": _attrs(table)}


def _attrs(result):
    return {name: "text" if name in WORDING else _plain(value) for name, value in result.attrs.items()}


def _values(array):
    return _plain(list(array.to_numpy().ravel()))


def _plain(value):
    """The same in every version of pandas, whose unit of time and dtype of text have changed."""
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(one) for one in value]
    if pd.isna(value):
        return None
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return f"date {pd.Timestamp(value).isoformat()}"
    if isinstance(value, np.timedelta64 | pd.Timedelta):
        return f"duration {pd.Timedelta(value).isoformat()}"
    if isinstance(value, float | np.floating):
        return float(f"{value:.11g}")
    return value.item() if isinstance(value, np.generic) else value
