"""Summaries by group, and the index that labels them."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from pdprof._inputs.levels import Groups, LevelCounts, group_labels
from pdprof._inputs.rows import Rows
from pdprof._partitions import Table
from pdprof._stats.arrays import Array


def by_group(rows: Rows, summarise: Callable[[Array | slice], Any]) -> dict[Any, Any]:
    """`summarise` takes the positions of one group's rows. Rows without a label form the group None."""
    if "by" not in rows.side:
        return {None: summarise(slice(None))}
    labels = list(LevelCounts.of(rows.side["by"]).counts)
    grouping = Groups(labels).of(rows.side["by"], len(rows))
    return {labels[group]: summarise(members) for group, members in grouping.members()}


def ordered_groups(table: Table, summaries: dict[Any, Any]) -> tuple[list[Any], pd.Index | None]:
    """The summaries in the order of their groups, and those groups' index if there are any."""
    if "by" not in table.side:
        return [summaries[None]], None
    labels = group_labels(summaries, table.side["by"])
    name = table.side["by"].name
    index = pd.Index(labels, name="group" if name is None else name, tupleize_cols=False)
    return [summaries[label] for label in labels], index


def nested(groups: pd.Index, inner: pd.Index) -> pd.MultiIndex:
    return pd.MultiIndex.from_product([groups, inner.to_flat_index()], names=[groups.name, inner.name])
