"""Run a function over each partition of a table and merge what it returns. pandas is one partition."""

from typing import Any

import pandas as pd
import xarray as xr

from pdprof._partitions.table import Job, Table

__all__ = ["Job", "Table", "open_table"]


def open_table(data: Any, progress: bool | None = False, **side: Any) -> Table:
    """`side` holds what goes with the rows, by role: weights, by, target."""
    if progress not in (None, True, False):
        raise TypeError(f"progress={progress!r} must be True, False or None.")
    coordinates: list[Any] = []
    if isinstance(data, xr.Dataset):
        from pdprof._partitions.gridded import as_rows

        data, side, coordinates = as_rows(data, side)
    table: Table
    if isinstance(data, pd.DataFrame):
        table = Table(data, progress)
    elif type(data).__module__.startswith("dask") and type(data).__name__ == "DataFrame":
        from pdprof._partitions.dask import DaskTable

        table = DaskTable(data, progress)
    else:
        raise TypeError(
            f"The data must be a pandas or Dask DataFrame or an xarray Dataset, not {type(data).__name__}. "
            "Convert it, or use the methods of its own .explain."
        )
    table.coordinates = coordinates
    for role, source in side.items():
        if source is not None:
            table.attach(role, source)
    return table
