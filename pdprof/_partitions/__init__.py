"""Run a function over each partition of a table and merge what it returns. pandas is one partition."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import xarray as xr

from pdprof._partitions.gridded import as_frame, spanned_by, with_side
from pdprof._partitions.table import Job, Table, is_dask, stand_in

__all__ = ["Job", "Table", "narrowed", "open_table", "stand_in"]


def open_table(data: Any, progress: bool | None = False, **side: Any) -> Table:
    """`side` holds what goes with the rows, by role: weights, by, target."""
    if progress not in (None, True, False):
        raise TypeError(f"progress={progress!r} must be True, False or None.")
    if not isinstance(data, xr.Dataset):
        return _table_of(data, progress, side)
    cells, side = with_side(data, side)
    return _table_of(as_frame(cells), progress, side, cells)


def _table_of(frame: Any, progress: bool | None, side: dict[str, Any], cells: xr.Dataset | None = None) -> Table:
    table: Table
    if isinstance(frame, pd.DataFrame):
        table = Table(frame, progress)
    elif is_dask(frame, "DataFrame"):
        from pdprof._partitions.dask import DaskTable

        table = DaskTable(frame, progress)
    else:
        raise TypeError(
            f"The data must be a pandas or Dask DataFrame or an xarray Dataset, not {type(frame).__name__}. "
            "Convert it, or use the methods of its own .explain."
        )
    table.cells = cells
    for role, source in side.items():
        if source is not None:
            table.attach(role, source)
    return table


def narrowed(table: Table, labels: Iterable[Any]) -> Table:
    """The table for jobs that read no other columns. A Dataset then has a row for each cell of those alone."""
    labels = list(labels)
    if table.cells is not None and table.side.keys() == table.side_labels.keys():
        cells = spanned_by(table.cells, [*labels, *table.side_labels.values()])
        if cells.dims and cells.sizes != table.cells.sizes:
            table = _table_of(as_frame(cells), table.progress, table.side_labels, cells)
    table.keep(labels)
    return table
