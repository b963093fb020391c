"""A Dask DataFrame as a table. Each call of `reduce` is one pass, and only summaries come back."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdprof._inputs.frame import Label, column
from pdprof._inputs.levels import in_order
from pdprof._inputs.rows import Rows
from pdprof._partitions.scheduling import map_and_merge
from pdprof._partitions.table import EMPTY, Job, Table, is_dask, stand_in


class DaskTable(Table):
    lazy = True

    def __init__(self, frame: Any, progress: bool | None) -> None:
        super().__init__(frame._meta, progress)
        self.frame = frame
        self.side_columns: dict[str, Label] = {}  # for the roles that were given as a Dask Series
        self.kept: list[Label] | None = None
        self.parts: list[Any] | None = None
        self.lengths: list[int] | None = None  # known after the first pass
        self.categories: dict[Label, pd.CategoricalDtype] = {}  # likewise, where Dask does not know them

    @property
    def threads(self) -> int:
        return 1  # Dask already runs one task on each core

    def _attach_values(self, role: str, values: Any, argument: str) -> None:
        if not is_dask(values, "Series"):
            raise TypeError(
                f"On a Dask frame, {argument} must be a column's name or a Dask Series, since "
                f"{type(values).__name__} cannot be paired with its partitions. Add it as a column first."
            )
        self.side_columns[role] = stand_in(role)
        self.frame = self.frame.assign(**{self.side_columns[role]: values})
        self.side[role] = values._meta

    def keep(self, labels: Iterable[Label]) -> None:
        self.kept = list(labels)

    @property
    def _roles(self) -> dict[str, Label]:
        return self.side_labels | self.side_columns

    @property
    def _projected(self) -> Any:
        return self.frame if self.kept is None else self.frame[list(dict.fromkeys([*self.kept, *self._roles.values()]))]

    def _unknown_categories(self) -> list[Label]:
        from dask.dataframe.utils import has_known_categories

        meta = self._projected._meta
        return [
            name for name, values in meta.items() if values.dtype == "category" and not has_known_categories(values)
        ]

    def settle_categories(self) -> None:
        if self.lengths is None and self._unknown_categories():
            self.reduce(len)

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        return _with_categories(frame, self.categories)

    def reduce(self, job: Job, title: str | None = None) -> Any:
        frame = self._projected
        self.parts = self.parts or frame.to_delayed()
        starts = np.cumsum([0, *(self.lengths or [0] * len(self.parts))])[:-1].tolist()
        unknown = self._unknown_categories() if self.lengths is None else []
        task = partial(_run, job, self._roles, frame._meta.dtypes.to_dict(), self.categories, unknown)
        found = map_and_merge(task, self.parts, starts, self.progress, title or "Reading")
        if not sum(found["lengths"]):
            raise ValueError(EMPTY.format("rows"))
        if self.lengths is None:
            self.lengths = found["lengths"]
            self._adopt({label: found["categories"][label] for label in unknown})
        return found["summary"]

    def reduce_each(self, jobs: dict[Any, Job]) -> dict[Any, Callable[[], Any]]:
        found = self.reduce(partial(_run_each, jobs))
        return {key: partial(operator.getitem, found, key) for key in jobs}

    def _adopt(self, seen: dict[Label, dict[tuple[Any, ...], int]]) -> None:
        """One order for all partitions: that of one which has every level, else sorted."""
        meta = self._projected._meta
        for label, lists in seen.items():
            every, longest = {level for levels in lists for level in levels}, max(lists, key=len)
            is_agreed = len(longest) == len(every) and sum(len(levels) == len(every) for levels in lists) == 1
            levels = list(longest) if is_agreed else in_order(every, None)
            self.categories[label] = pd.CategoricalDtype(levels, meta[label].cat.ordered)
        self.schema, meta = self.conform(self.schema), self.conform(meta)
        self.side = {
            role: pd.Series(column(meta, label), name=self.side[role].name) for role, label in self._roles.items()
        }


def _with_categories(frame: pd.DataFrame, dtypes: dict[Label, pd.CategoricalDtype]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for label in dtypes.keys() & set(frame.columns):
        # astype alone would keep another order of the same levels.
        frame[label] = (
            frame[label].astype("category").cat.set_categories(dtypes[label].categories, dtypes[label].ordered)
        )
    return frame


def _run_each(jobs: dict[Any, Job], rows: Rows) -> dict[Any, Any]:
    return {key: job(rows) for key, job in jobs.items()}


def _run(
    job: Job,
    roles: dict[str, Label],
    declared: dict[Label, Any],
    categories: dict[Label, pd.CategoricalDtype],
    unknown: list[Label],
    part: pd.DataFrame,
    start: int,
) -> dict[str, Any]:
    if not len(part):
        return {"lengths": [0]}
    for label, dtype in part.dtypes.items():
        if declared[label].kind in "iubMm" and dtype != declared[label] and dtype.kind != declared[label].kind:
            raise TypeError(
                f"Column {label!r} is {dtype} in one partition, but the Dask frame declares {declared[label]}. "
                "Give it one dtype, with astype or when reading."
            )
    part = _with_categories(part, categories)
    seen = {label: {tuple(part[label].astype("category").cat.categories): 1} for label in unknown}
    rows = Rows(part, {role: column(part, label) for role, label in roles.items()}, start)
    return {"lengths": [len(part)], "categories": seen, "summary": job(rows)}
