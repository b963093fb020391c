"""One partition of the data, with the weights, groups and target that go with it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, cast

import numpy as np
import pandas as pd

from pdprof._inputs.dtypes import to_numbers
from pdprof._inputs.roles import Roles
from pdprof._stats.arrays import Array
from pdprof._stats.merging import Summary


@dataclass(frozen=True)
class Rows(Summary):
    frame: pd.DataFrame
    roles: Roles[pd.Series] = field(default_factory=Roles)  # paired with the frame by position
    start: int = 0  # the position of the first row in the whole table

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def by(self) -> pd.Series | None:
        return self.roles.by

    @property
    def target(self) -> pd.Series:
        """For work that is only ever planned where there is one."""
        return cast(pd.Series, self.roles.target)

    @cached_property
    def weights(self) -> Array:
        given = self.roles.weights
        if given is None:
            return np.ones(len(self))
        name = "weights" if given.name is None else f"weights ({given.name!r})"
        weights = to_numbers(given, name).value
        check_weights(weights, name)
        return weights

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(self.frame.iloc[rows], self.roles.map(lambda _, values: values.iloc[rows]))

    def weighted(self) -> "Rows":
        """Without the rows of zero weight."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def at_positions(self, positions: Array) -> "Rows":
        """Those of the whole table's sorted `positions` that fall in this partition."""
        first, last = np.searchsorted(positions, [self.start, self.start + len(self)])
        return self.take(positions[first:last] - self.start)

    def merge(self, other: Self) -> Self:
        if not len(self) or not len(other):
            return self if len(self) else other
        later = iter(other.roles)
        roles = self.roles.map(lambda _, values: pd.concat([values, next(later)]))
        return replace(self, frame=pd.concat([self.frame, other.frame]), roles=roles)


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
