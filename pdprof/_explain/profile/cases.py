"""The rows whose individual curves are asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdprof._errors import check_count, is_whole, listing
from pdprof._inputs.frame import Label, column, positions, select
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import Rows, sample_positions
from pdprof._partitions import Table
from pdprof._partitions.conversion import is_other_table, to_pandas
from pdprof._run.bound_inputs import BoundInputs
from pdprof._run.drawing import TakeRows
from pdprof._run.loop import Chunk, Task


@dataclass(frozen=True)
class Cases:
    bound: BoundInputs
    rows: Any  # the argument: None, a number, index labels or a frame

    def __post_init__(self) -> None:
        if is_other_table(self.rows):
            object.__setattr__(self, "rows", to_pandas(self.rows)[0])
        rows, table = self.rows, self.bound.table
        if rows is None:
            if self.bound.options.sample is None:
                message = (
                    "Individual curves for every row of a Dask frame would gather it in memory. "
                    "Choose some with rows=, such as rows=200."
                )
                table.check_in_memory(ValueError(message))
        elif is_whole(rows):
            check_count("rows", rows)
        elif not pd.api.types.is_list_like(rows) or not hasattr(rows, "__len__"):
            raise TypeError(f"rows={rows!r} must be a number of rows, a DataFrame, or a list of labels: [{rows!r}].")
        elif not len(rows):
            raise ValueError("rows is empty. Name at least one row.")
        elif isinstance(rows, pd.DataFrame):
            positions(rows, self.bound.columns, "rows")
        elif _is_one_case(rows, self.bound.columns):
            raise TypeError(
                "rows is a Series that holds one case. Pass it as a frame: df.loc[[label]] or df.iloc[[0]]."
            )
        elif pd.api.types.infer_dtype(rows) == "boolean" and table.frame.index.dtype.kind != "b":
            raise TypeError("rows takes index labels, not a mask. Pass df.index[mask] or df[mask].")

    def count(self, length: int) -> int:
        if self.rows is None:
            return min(length, self.bound.options.sample or length)
        return min(self.rows, length) if is_whole(self.rows) else len(self.rows)

    def task(self, length: int) -> Task[Rows, Rows] | None:
        """What fetches the rows from the table, if they are to come from it and are not all."""
        if self.rows is None or isinstance(self.rows, pd.DataFrame):
            return None
        if is_whole(self.rows):
            return TakeRows(sample_positions(length, self.rows, self.bound.options.seed))
        return _TakeLabelled(list(self.rows))

    def chosen(self, averaged: Table, fetched: Rows | None) -> Rows:
        if fetched is not None:
            return fetched
        return averaged.rows if self.rows is None else _new_cases(self.rows, self.bound.columns, averaged)


@dataclass(frozen=True, eq=False)
class _TakeLabelled(Task[Rows, Rows]):
    labels: list[Label]

    def summarise(self, chunk: Chunk) -> Rows:
        index = chunk.rows.frame.index
        matches = index.get_indexer_for(_as_index(self.labels, index))
        return chunk.rows.take(np.unique(matches[matches >= 0]))

    def finish(self, summary: Rows, table: Table) -> Rows:
        labels = _as_index(self.labels, summary.frame.index)
        index = summary.frame.index
        # pandas 2.2 divides by an index's length here.
        matches, absent = index.get_indexer_non_unique(labels) if len(index) else (np.arange(0), np.arange(len(labels)))
        if len(absent):
            raise KeyError(
                f"rows: the index has no label {listing(labels[position] for position in absent)}. "
                "For cases from another frame, pass them as a frame: rows=other.loc[[...]]. "
                "For positions, pass df.iloc[[...]]."
            )
        return summary.take(matches)


def _is_one_case(rows: object, columns: list[Label]) -> bool:
    """Whether it is a Series indexed by the model's columns. Whole numbers may as well index a Series of labels."""
    return isinstance(rows, pd.Series) and rows.index.dtype.kind not in "iu" and set(columns) <= set(rows.index)


def _as_index(labels: list[Label], like: pd.Index) -> Any:
    if isinstance(like, pd.MultiIndex) and not all(isinstance(x, tuple) and len(x) == like.nlevels for x in labels):
        raise KeyError(f"rows: the index has {like.nlevels} levels, so each label must be a tuple of that length.")
    return list(dict.fromkeys(labels))


def _new_cases(cases: pd.DataFrame, columns: list[Label], table: Table) -> Rows:
    """In the frame's dtypes wherever that changes no value, so that the model sees what it is used to."""
    frame = select(cases, columns).copy()
    for position, label in enumerate(columns):
        given, dtype = column(frame, label), column(table.frame, label).dtype
        if isinstance(dtype, pd.CategoricalDtype) and not given.dropna().isin(dtype.categories).all():
            continue
        try:
            converted = given.astype(object).astype(dtype) if given.dtype != dtype else given
        except (TypeError, ValueError, OverflowError):
            continue
        if converted.isna().equals(given.isna()) and converted.dropna().tolist() == given.dropna().tolist():
            if isinstance(dtype, pd.CategoricalDtype):
                converted = converted.cat.set_categories(dtype.categories)
            frame.isetitem(position, converted)  # type: ignore[arg-type]
    has_groups = all(label is not None and label in cases.columns for label in table.named.by)
    return Rows(frame, Roles(by=tuple(column(cases, label) for label in table.named.by if has_groups)))
