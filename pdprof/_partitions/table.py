"""A table held in memory."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from pdprof._inputs.frame import Label, align, column, is_label
from pdprof._inputs.rows import Rows
from pdprof._progress import progress_bar

#: Gives a summary of one partition, of a type that `merge` can join.
Job = Callable[[Rows], Any]

EMPTY = "The frame is empty: it has no {}. Check the filter or the file that produced it."


def stand_in(role: str) -> str:
    """The name of the column that holds a role's values, where they were not given as a column."""
    return f"<{role}>"


def is_dask(value: Any, class_name: str) -> bool:
    """Told without importing Dask."""
    return type(value).__module__.startswith("dask") and type(value).__name__ == class_name


class Table:
    lazy = False

    def __init__(self, frame: pd.DataFrame, progress: bool | None = False) -> None:
        if not frame.shape[1] or (not self.lazy and not len(frame)):
            raise ValueError(EMPTY.format("rows" if not len(frame) else "columns"))
        self.schema = frame  # the frame itself, or just its columns if it is lazy
        self.progress = progress
        self.side: dict[str, pd.Series] = {}  # likewise
        self.side_labels: dict[str, Label] = {}  # for the roles that were given as a column's name
        self.cells: xr.Dataset | None = None  # where the rows come from, if they are a Dataset's cells

    @classmethod
    def of_rows(cls, rows: Rows, progress: bool | None = False) -> "Table":
        table = Table(rows.frame, progress)
        table.side = dict(rows.side)
        return table

    @property
    def coordinates(self) -> list[Label]:
        """The columns that only locate the rows."""
        return [] if self.cells is None else list(self.cells.coords)

    @property
    def threads(self) -> int | None:
        """The most threads that one job may use; None leaves it to the model."""
        return None

    def attach(self, role: str, source: Any) -> None:
        """A role is named after its argument, with a number after a space if there are several."""
        argument = role.partition(" ")[0]
        if is_label(source, self.schema):
            self.side[role] = column(self.schema, source, argument)
            self.side_labels[role] = source
        else:
            self._attach_values(role, source, argument)

    def _attach_values(self, role: str, values: Any, argument: str) -> None:
        self.side[role] = align(values, self.schema.index, argument)

    def keep(self, labels: Iterable[Label]) -> None:
        """Promise that jobs read no other columns."""

    def settle_categories(self) -> None:
        """Make sure that, from the next pass on, every partition has the same categories."""

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Give rows that the first pass gathered the dtypes that it found for the whole table."""
        return frame

    def reduce(self, job: Job, title: str | None = None) -> Any:
        """One pass over the rows. A job with a `title` reports its progress."""
        with progress_bar(self.progress if title else False, title or "") as advance:
            return job(Rows(self.schema, self.side, 0, advance))

    def reduce_each(self, jobs: dict[Any, Job]) -> dict[Any, Callable[[], Any]]:
        """Several jobs for the price of one pass. In memory each waits until it is called, to save space."""
        return {key: partial(self.reduce, job) for key, job in jobs.items()}
