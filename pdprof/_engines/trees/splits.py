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
def goes_left(x: float, threshold: float, missing_left: bool, level_left: Array, start: int, count: int) -> bool:
    """It takes a node's entries, since passing `Nodes` would count eight references in every call."""
    if np.isnan(x):
        return missing_left
    if start < 0:
        return x <= threshold
    return bool(level_left[start + int(x)]) if -1 < x < count else False


@compiled
def entry_masks(nodes: Nodes, roots: Array, sweep: Array, points: Array, sizes: Array) -> tuple[Array, Array]:
    """`Lane.entry` for `points` by (feature, point), and each node's depth."""
    count, level_left = len(sweep), nodes.level_left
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
            feature, threshold, missing_left = nodes.feature[node], nodes.threshold[node], nodes.missing_left[node]
            start, levels = nodes.level_start[node], nodes.level_count[node]
            while remaining:
                point = lowest_bit(remaining)
                remaining &= remaining - ONE
                if goes_left(points[feature, point], threshold, missing_left, level_left, start, levels):
                    left |= ONE << np.uint64(point)
            entry[nodes.left[node]], entry[nodes.right[node]] = left, reaching & ~left
    return entry, depth
