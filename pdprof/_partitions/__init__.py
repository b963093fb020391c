"""Run a function over each partition of a table and merge what it returns. pandas is one partition."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from pdprof._inputs.frame import Label
from pdprof._inputs.roles import Roles
from pdprof._partitions.gridded import as_frame, spanned_by, with_roles
from pdprof._partitions.table import EMPTY, Table, is_dask, stand_in

__all__ = ["Table", "narrowed", "open_table", "stand_in"]


def open_table(data: object, roles: Roles[object], progress: bool | None = None) -> Table:
    if progress not in (None, True, False):
        raise TypeError(f"progress={progress!r} must be True, False or None.")
    if isinstance(data, xr.Dataset):
        cells, roles = with_roles(data, roles)
        return replace(_table_of(as_frame(cells), progress), cells=cells).with_roles(roles)
    declared = data.attrs.get("target") if isinstance(data, pd.DataFrame) else None
    return replace(_table_of(data, progress), declared_target=declared).with_roles(roles)


def _table_of(frame: Any, progress: bool | None) -> Table:
    if isinstance(frame, pd.DataFrame):
        table = Table(frame, progress=progress)
    elif is_dask(frame, "DataFrame"):
        from pdprof._partitions.dask import DaskTable

        table = DaskTable(frame._meta, progress=progress, frame=frame)
    else:
        raise TypeError(
            f"The data must be a pandas or Dask DataFrame or an xarray Dataset, not {type(frame).__name__}. "
            "Convert it, or use the methods of its own .explain."
        )
    if not table.lazy and not len(frame):
        raise ValueError(EMPTY.format("rows"))
    if not len(frame.columns):
        raise ValueError(EMPTY.format("columns"))
    return table


def narrowed(table: Table, labels: Iterable[Label]) -> Table:
    """The table for work that reads no other columns. A Dataset then has a row for each cell of those alone."""
    labels = list(labels)
    if table.cells is not None and len(list(table.roles)) == len(list(table.named)):
        cells = spanned_by(table.cells, [*labels, *table.named])
        if cells.dims and cells.sizes != table.cells.sizes:
            table = replace(_table_of(as_frame(cells), table.progress), cells=cells).with_roles(table.named)
    return table.keeping(labels)
