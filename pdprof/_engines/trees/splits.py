"""Compiled helpers that both kernels use: deciding a split, and sets of grid points as 64-bit masks."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from pdprof._engines.trees.forest import Nodes
from pdprof._stats.arrays import Array

F = TypeVar("F", bound=Callable[..., Any])

LANE = 64  # grid points in one mask; longer grids take several rounds
ONE = np.uint64(1)


def compiled(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _count_bits(context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


count_bits = intrinsic(_count_bits)


class Lane(NamedTuple):
    """One round: up to 64 points of each sweep."""

    sweep: Array  # by node: the sweep that moves its feature, or -1
    entry: Array  # by node: the points of its parent's sweep that pass all of that sweep's splits down to it
    start: Array  # by sweep: where its points begin among this round's; one more entry closes the last


@compiled
def lowest_bit(word: Any) -> Any:
    return count_bits(~word & (word - ONE))


@compiled
def goes_left(nodes: Nodes, node: int, x: float) -> bool:
    if np.isnan(x):
        return bool(nodes.missing_left[node])
    if nodes.level_start[node] < 0:
        return bool(x <= nodes.threshold[node])
    return bool(-1 < x < nodes.level_count[node] and nodes.level_left[nodes.level_start[node] + int(x)])


@compiled
def entry_masks(nodes: Nodes, roots: Array, sweep: Array, points: Array, sizes: Array) -> tuple[Array, int]:
    """`Lane.entry` for `points` by (feature, point), and the depth of the deepest leaf."""
    count = len(sweep)
    entry, parent, depth = np.zeros(count, np.uint64), np.full(count, -1), np.zeros(count, np.int64)
    queue, queued = np.empty(count, np.int64), 0
    for root in roots:
        done = queued
        queue[queued] = root
        queued += 1
        while done < queued:
            node = queue[done]
            done += 1
            if nodes.left[node] < 0:
                continue
            for child in (nodes.left[node], nodes.right[node]):
                parent[child], depth[child], queue[queued] = node, depth[node] + 1, child
                queued += 1
            if sweep[node] < 0:
                continue
            gate = node
            while parent[gate] >= 0 and sweep[parent[gate]] != sweep[node]:
                gate = parent[gate]
            reaching = entry[gate] if parent[gate] >= 0 else ~np.uint64(0) >> np.uint64(LANE - sizes[sweep[node]])
            left, remaining = np.uint64(0), reaching
            while remaining:
                point = lowest_bit(remaining)
                remaining &= remaining - ONE
                if goes_left(nodes, node, points[nodes.feature[node], point]):
                    left |= ONE << np.uint64(point)
            entry[nodes.left[node]], entry[nodes.right[node]] = left, reaching & ~left
    return entry, int(depth.max())
