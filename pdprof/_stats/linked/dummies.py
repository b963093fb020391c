"""Find sets of dummies: columns of 0 and 1 of which no two are ever 1 together."""

import math
from collections.abc import Iterator

from pdprof._stats.arrays import Array
from pdprof._stats.linked.link import evidence_needed


def dummy_sets(ones: Array) -> Iterator[range]:
    """Runs of neighbouring columns of `ones`, by (row, column). The set may lack its first level."""
    needed = evidence_needed(ones.shape[1], 0)
    start = 0
    while start < ones.shape[1] - 1:
        taken, end, evidence = ones[:, start].copy(), start + 1, 0.0
        while end < ones.shape[1] and not (taken & ones[:, end]).any():
            evidence += _surprise(len(ones), int(taken.sum()), int(ones[:, end].sum()))
            taken |= ones[:, end]
            end += 1
        if evidence > needed:
            yield range(start, end)
        start = end if evidence > needed else start + 1


def _surprise(rows: int, taken: int, ones: int) -> float:
    """Minus the log of the chance that `ones` rows drawn at random miss all that are taken."""
    free = rows - taken
    return math.lgamma(rows + 1) - math.lgamma(rows - ones + 1) - math.lgamma(free + 1) + math.lgamma(free - ones + 1)
