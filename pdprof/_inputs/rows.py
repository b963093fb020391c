"""One partition of the data, with the weights, groups and target that go with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pdprof._inputs.dtypes import to_numbers
from pdprof._stats.arrays import Array
from pdprof._stats.merging import Summary


def _ignore(share: float) -> None:
    pass


@dataclass(frozen=True)
class Rows(Summary):
    frame: pd.DataFrame
    side: dict[str, pd.Series] = field(default_factory=dict)  # by role, paired by position
    start: int = 0  # the position of the first row in the whole table
    advance: Callable[[float], None] = _ignore  # reports a further share of this partition as done

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def weights(self) -> Array:
        if "weights" not in self.side:
            return np.ones(len(self))
        given = self.side["weights"]
        name = "weights" if given.name is None else f"weights ({given.name!r})"
        weights = to_numbers(given, name).value
        check_weights(weights, name)
        return weights

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(self.frame.iloc[rows], {role: values.iloc[rows] for role, values in self.side.items()})

    def weighted(self) -> "Rows":
        """Without the rows of zero weight."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def at_positions(self, positions: Array) -> "Rows":
        """Those of the whole table's sorted `positions` that fall in this partition."""
        first, last = np.searchsorted(positions, [self.start, self.start + len(self)])
        return self.take(positions[first:last] - self.start)

    def chunks(self, size: int) -> Iterator["Rows"]:
        for start in range(0, len(self), size):
            yield self.take(slice(start, start + size))

    def merge(self, other: Self) -> Self:
        if not len(self) or not len(other):
            return self if len(self) else other
        side = {role: pd.concat([values, other.side[role]]) for role, values in self.side.items()}
        return replace(self, frame=pd.concat([self.frame, other.frame]), side=side)


def check_weights(weights: Array, name: str) -> None:
    faults = {"missing": np.isnan(weights), "negative": weights < 0, "infinite": np.isinf(weights)}
    for fault, rows in faults.items():
        if rows.any():
            raise ValueError(
                f"{name} has {fault} values. Weights must be finite and at least 0: fill or drop those rows."
            )


def check_total_weight(total: float) -> None:
    if not total > 0:
        raise ValueError("weights are all zero. At least one row must have a positive weight.")


def sample_positions(length: int, size: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).choice(length, min(size, length), replace=False))
