"""The rows whose individual curves are asked for."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdprof._errors import check_count, is_whole, listing
from pdprof._inputs.frame import column, positions, select
from pdprof._inputs.rows import Rows, sample_positions
from pdprof._partitions import Job
from pdprof._run.study import Study


def check_rows(study: Study, rows: Any) -> None:
    if rows is None:
        if study.table.lazy and study.sample is None:
            raise ValueError(
                "Individual curves for every row of a Dask frame would gather it in memory. "
                "Choose some with rows=, such as rows=200."
            )
    elif is_whole(rows):
        check_count("rows", rows)
    elif not pd.api.types.is_list_like(rows) or not hasattr(rows, "__len__"):
        raise TypeError(f"rows={rows!r} must be a number of rows, a DataFrame, or a list of labels: [{rows!r}].")
    elif not len(rows):
        raise ValueError("rows is empty. Name at least one row.")
    elif isinstance(rows, pd.DataFrame):
        positions(rows, study.columns, "rows")
    elif pd.api.types.infer_dtype(rows) == "boolean" and study.table.schema.index.dtype.kind != "b":
        raise TypeError("rows takes index labels, not a mask. Pass df.index[mask] or df[mask].")


def count_rows(study: Study, rows: Any, length: int) -> int:
    if rows is None:
        return min(length, study.sample or length)
    return min(rows, length) if is_whole(rows) else len(rows)


def gathering(study: Study, rows: Any, length: int) -> Job | None:
    """The job that fetches the rows from the table, if they are to come from it and are not all."""
    if rows is None or isinstance(rows, pd.DataFrame):
        return None
    if is_whole(rows):
        return partial(Rows.at_positions, positions=sample_positions(length, rows, study.seed))
    return partial(_with_labels, list(rows))


def _with_labels(labels: list[Any], rows: Rows) -> Rows:
    index = rows.frame.index
    found = index.get_indexer_for(_as_index(labels, index))
    return rows.take(np.unique(found[found >= 0]))


def _as_index(labels: list[Any], like: pd.Index) -> Any:
    if isinstance(like, pd.MultiIndex) and not all(isinstance(x, tuple) and len(x) == like.nlevels for x in labels):
        raise KeyError(f"rows: the index has {like.nlevels} levels, so each label must be a tuple of that length.")
    return list(dict.fromkeys(labels))


def chosen_rows(study: Study, rows: Any, gathered: Rows | None) -> Rows:
    if gathered is None:
        return _new_cases(study, rows)
    if is_whole(rows):
        return gathered
    index = gathered.frame.index
    labels = _as_index(list(rows), index)
    found, absent = index.get_indexer_non_unique(labels)
    if len(absent):
        raise KeyError(
            f"rows: the index has no label {listing(labels[position] for position in absent)}. "
            "rows takes index labels; for positions, pass df.iloc[...]."
        )
    return gathered.take(found)


def _new_cases(study: Study, cases: pd.DataFrame) -> Rows:
    """In the frame's dtypes wherever that changes no value, so that the model sees what it is used to."""
    frame = select(cases, study.columns).copy()
    for position, label in enumerate(study.columns):
        given, dtype = column(frame, label), column(study.table.schema, label).dtype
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
    by = study.table.side_labels.get("by")
    return Rows(frame, {"by": column(cases, by)} if by is not None and by in cases.columns else {})
