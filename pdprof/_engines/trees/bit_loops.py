"""Compiled forms of the two loops in `bitsets`. They have no branch per row, so that they are vectorised."""

import numpy as np

from pdprof._engines.trees.jit import compiled, filled, given
from pdprof._stats.arrays import Array

_ONE, _WORD = np.uint64(1), np.uint64(64)


@compiled(given("uint64", 2), given("float64"), filled("float64", 2), any_order=True)
def weigh(sets: Array, weights: Array, totals: Array) -> None:
    for index in range(np.uint64(sets.shape[0])):
        for word in range(np.uint64(sets.shape[1])):
            members, total = sets[index, word], 0.0
            if members:
                for bit in range(_WORD):
                    weight = weights[word * _WORD + bit]
                    total += weight if members >> bit & _ONE else 0.0
            totals[index, word] = total


@compiled(given("uint64", 2), given("float64"), given("int64"), filled("float64", 2))
def spread(sets: Array, amounts: Array, targets: Array, sums: Array) -> None:
    for index in range(np.uint64(sets.shape[0])):
        amount, target = amounts[index], np.uint64(targets[index])
        for word in range(np.uint64(sets.shape[1])):
            members = sets[index, word]
            if members:
                for bit in range(_WORD):
                    sums[target, word * _WORD + bit] += amount if members >> bit & _ONE else 0.0
