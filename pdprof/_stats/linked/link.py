"""What a search for linked inputs finds, and what counts as evidence."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pdprof._stats.arrays import Array

Form = Literal["copy", "dummies", "sum", "product", "squares", "angle", "function"]

NEARLY = 0.01  # the most of a linked input's variance that the others leave unexplained
EXCEPTIONS = 0.03  # the most of the rows that may break an exact formula, as typing errors do
_FALSE_ALARMS = 1e-3  # for a whole table


@dataclass(frozen=True)
class Link:
    members: tuple[int, ...]  # the first is determined by the rest
    form: Form
    exact: bool = True  # to within rounding

    @property
    def bound(self) -> tuple[int, ...]:
        """The members that cannot move alone. In a loose link of several, a minor one can."""
        if self.form == "angle":  # the sine and cosine have a link of their own
            return self.members[:1]
        return self.members if self.exact or len(self.members) == 2 else self.members[:1]


def evidence_needed(columns: int, sources: int) -> float:
    """In nats, to believe the best fit of any column by any `sources` others."""
    return math.log(columns * math.comb(columns - 1, min(sources, columns - 1))) - math.log(_FALSE_ALARMS)


def entropy(values: Array) -> float:
    """Of a whole column, in nats: the most evidence that matching it can give. A sparse column has little."""
    counts = np.unique(values, return_counts=True)[1]
    return float(-(counts @ np.log(counts / counts.sum())))
