"""The groups that `by` puts the rows in."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self, TypeVar

import pandas as pd

from pdprof._inputs.frame import Label
from pdprof._inputs.levels import LevelCounts, codes_in, in_order, warn_of_stray_spaces
from pdprof._inputs.rows import Rows
from pdprof._stats.arrays import Array
from pdprof._stats.grouping import Grouping

S = TypeVar("S")


@dataclass(frozen=True)
class Groups:
    labels: list[Label] | None = None  # None where the rows are not grouped
    name: Label = None

    @classmethod
    def found(cls, labels: Iterable[Label], like: Rows) -> Self:
        """The groups that a pass found, in the order of a result. `like` has the dtype of `by`."""
        if like.by is None:
            return cls()
        ordered = in_order(labels, like.by.dtype)
        warn_of_stray_spaces(ordered, like.by.name)
        return cls(ordered, like.by.name)

    @property
    def keys(self) -> list[Label]:
        """As `by_group` has them."""
        return [None] if self.labels is None else self.labels

    @property
    def count(self) -> int:
        return len(self.keys)

    @property
    def index(self) -> pd.Index | None:
        if self.labels is None:
            return None
        index: pd.Index = pd.Index(self.labels, name="group" if self.name is None else self.name, tupleize_cols=False)
        return index

    def nested(self, inner: pd.Index) -> pd.Index:
        """`inner` within each group."""
        if self.index is None:
            return inner
        return pd.MultiIndex.from_product([self.index, inner.to_flat_index()], names=[self.index.name, inner.name])

    def of(self, rows: Rows) -> Grouping:
        if self.labels is None or rows.by is None:
            return Grouping.single(len(rows))
        return Grouping(codes_in(rows.by, self.labels), self.count)


UNGROUPED = Groups()


def by_group(rows: Rows, summarise: Callable[[Array | slice], S]) -> dict[Label, S]:
    """For a pass that does not know the groups yet. `summarise` takes the positions of one group's rows."""
    if rows.by is None:
        return {None: summarise(slice(None))}
    labels = list(LevelCounts.of(rows.by).counts)
    return {labels[group]: summarise(members) for group, members in Groups(labels).of(rows).members()}
