"""Run the kernels on blocks of rows, and turn their margins into predictions."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from pdprof._engines.base import Batch, Engine, Sweep, Unsupported, sweep_size
from pdprof._engines.columnwise import Columnwise
from pdprof._engines.predict import PredictEngine
from pdprof._engines.trees.bitsets import sum_block
from pdprof._engines.trees.forest import Forest, Nodes
from pdprof._engines.trees.splits import LANE, Lane, entry_masks
from pdprof._engines.trees.walk import walk_block
from pdprof._stats.arrays import Array
from pdprof._stats.grouping import Grouping
from pdprof._stats.means import Means

_WALK_BLOCK_ROWS = 2048
_BITSET_BLOCK_ROWS = 8192
_MOST_BITSET_BYTES = 32_000_000
_MOST_BITSET_NODES = 2_000  # per tree; in larger trees most bitsets are nearly empty
_MOST_MASKS = 50_000_000
_LEAST_THREAD_ROWS = 256


@dataclass(frozen=True, kw_only=True)
class TreeEngine(Engine):
    name = "trees"

    columnwise: Columnwise
    forest: Forest
    lanes: list[Lane]
    depth: int
    is_final: bool  # whether the margins are already the chosen outputs
    splits: tuple[Array, Array] | None  # for the bitset kernel, if that serves: see `_distinct_splits`

    @classmethod
    def build(
        cls, parts: Columnwise, forest: Forest, sweeps: list[Sweep], probe: pd.DataFrame, means_only: bool
    ) -> Self:
        model, outputs = parts.model, parts.model.outputs
        if model.scale == "link":
            forest = replace(forest, link=None)
        is_final = forest.link is None and forest.value.shape[1] == outputs.total
        if is_final:
            value = np.ascontiguousarray(forest.value[:, outputs.picked])
            forest = replace(forest, value=value, intercept=forest.intercept[outputs.picked])
        lanes, depth = _lanes(parts, forest, sweeps, probe)
        is_shallow = len(forest.value) <= _MOST_BITSET_NODES * len(forest.roots)
        splits = _distinct_splits(forest.nodes) if means_only and forest.link is None and is_shallow else None
        return cls(
            model, sweeps, columnwise=parts, forest=forest, lanes=lanes, depth=depth, is_final=is_final, splits=splits
        )

    def load(self, frame: pd.DataFrame) -> Batch:
        try:
            return TreeBatch(self, frame, self.forest.encode(self.columnwise.transform(frame)))
        except Unsupported:
            # Values that the model itself refuses: let it say so in its own words.
            return PredictEngine(self.model, self.sweeps).load(frame)

    def chunk_rows(self, points_per_row: int) -> int:
        held = 0 if self.splits else sum(map(sweep_size, self.sweeps)) * len(self.forest.intercept)
        return super().chunk_rows(
            max(held // self.model.width, len(self.columnwise.owners), 0 if self.splits else points_per_row)
        )

    @property
    def trees(self) -> tuple[Nodes, Array, Array, Array, int]:
        """The arguments that both kernels take."""
        return self.forest.nodes, self.forest.value, self.forest.roots, self.forest.first_output, self.depth

    def predictions(self, margins: Array) -> Array:
        """From (margin, ...) to (..., output)."""
        values = margins.reshape(len(margins), -1).T
        if not self.is_final:
            values = self.model.select(self.forest.link(values) if self.forest.link else values)
        return values.reshape(*margins.shape[1:], values.shape[1])

    def in_blocks(self, run: Callable[[int, int], Any], length: int, most: int) -> list[Any]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        threads = max(min(self.model.adapter.threads or cores, length // _LEAST_THREAD_ROWS), 1)
        count = threads * -(-length // (most * threads))
        blocks = list(pairwise(length * index // count for index in range(count + 1)))
        if threads == 1:
            return [run(*block) for block in blocks]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda block: run(*block), blocks))


def _lanes(parts: Columnwise, forest: Forest, sweeps: list[Sweep], probe: pd.DataFrame) -> tuple[list[Lane], int]:
    points = forest.encode(parts.transform_points(probe, sweeps)).T
    sizes = np.array([sweep_size(sweep) for sweep in sweeps], np.int64)
    if -(-sizes.max(initial=1) // LANE) * len(forest.value) > _MOST_MASKS:
        raise Unsupported("the grid is too large for a forest of this size")
    lanes = []
    for first in range(0, sizes.max(initial=1), LANE):
        held = np.clip(sizes - first, 0, LANE)
        by_feature = np.full(len(points), -1, np.int32)
        for index in np.flatnonzero(held):
            by_feature[parts.owned_by(sweeps[index])] = index
        by_node = by_feature[forest.nodes.feature]
        values = np.array(points[:, first : first + LANE], order="C")
        entry, depth = entry_masks(forest.nodes, forest.roots, by_node, values, held)
        lanes.append(Lane(by_node, entry, np.cumsum([0, *held])))
    return lanes, int(depth.max())


def _distinct_splits(nodes: Nodes) -> tuple[Array, Array]:
    """Each node's distinct split, and one node for each of those."""
    inner = np.flatnonzero(nodes.left >= 0)
    rules = nodes.level_start[inner] * 2 + nodes.missing_left[inner]
    kinds = rules * (nodes.feature.max() + 1) + nodes.feature[inner]
    thresholds = pd.factorize(nodes.threshold[inner], use_na_sentinel=False)[0]
    _, first, inverse = np.unique(kinds * (len(inner) + 1) + thresholds, return_index=True, return_inverse=True)
    split_of = np.zeros(len(nodes.left), np.int64)
    split_of[inner] = inverse
    return split_of, inner[first]


class TreeBatch(Batch):
    def __init__(self, engine: TreeEngine, frame: pd.DataFrame, matrix: Array) -> None:
        super().__init__(engine, frame)
        self.engine, self.matrix = engine, np.require(matrix.T, requirements=["C", "W"])
        self._summed: list[Array] | None = None

    def _walk(self, lane: Lane) -> tuple[Array, Array]:
        engine, forest, length = self.engine, self.engine.forest, len(self.frame)
        own = np.repeat(forest.intercept[:, None], length, axis=1)
        curves = np.empty((len(own), lane.start[-1], length))

        def walk(first: int, last: int) -> None:
            walk_block(self.matrix, first, last, *engine.trees, lane, own, curves)

        engine.in_blocks(walk, length, _WALK_BLOCK_ROWS)
        return own, curves

    @cached_property
    def _walked(self) -> list[tuple[Array, Array]]:
        return [self._walk(lane) for lane in self.engine.lanes]

    @cached_property
    def own(self) -> Array:
        if not self.engine.splits:
            return self.engine.predictions(self._walked[0][0])
        lane = self.engine.lanes[0]
        return self.engine.predictions(self._walk(Lane(np.full_like(lane.sweep, -1), lane.entry, lane.start[:1]))[0])

    def _of_sweep(self, by_lane: list[Array], sweep: int) -> Array:
        """One sweep's points, from arrays by (margin, point, ...)."""
        starts = (lane.start[sweep : sweep + 2] for lane in self.engine.lanes)
        parts = [values[:, first:last] for values, (first, last) in zip(by_lane, starts, strict=True) if first < last]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def _margins(self, sweep: int) -> Array:
        return self._of_sweep([curves for _, curves in self._walked], sweep)

    def dense(self, sweep: int) -> Array:
        return self.engine.predictions(self._margins(sweep)).swapaxes(0, 1)

    def at(self, sweep: int, rows: Array, points: Array) -> Array:
        return self.engine.predictions(self._margins(sweep)[:, points, rows])

    def shortcut_means(self, sweep: int | None, weights: Array, groups: Grouping) -> Means | None:
        if not self.engine.splits:
            return None
        if self._summed is None:  # a batch is only ever averaged in one way
            self._summed = [self._mean_margins(lane, weights, groups) for lane in self.engine.lanes]
        margins = self._summed[0][:, -1:] if sweep is None else self._of_sweep(self._summed, sweep)
        return Means.known(self.engine.predictions(margins).swapaxes(0, 1), groups.sum(weights))

    def _mean_margins(self, lane: Lane, weights: Array, groups: Grouping) -> Array:
        """By (margin, point, group)."""
        forest = self.engine.forest
        means = np.zeros((len(forest.intercept), lane.start[-1] + 1, groups.count))
        for group, members in groups.members():
            matrix = self.matrix if groups.count == 1 else np.ascontiguousarray(self.matrix[:, members])
            means[..., group] = self._sums(lane, matrix, weights[members]) / weights[members].sum()
        return np.asarray(means + forest.intercept[:, None, None])

    def _sums(self, lane: Lane, matrix: Array, weights: Array) -> Array:
        engine, margins = self.engine, len(self.engine.forest.intercept)
        split_of, examples = cast(tuple[Array, Array], engine.splits)
        given = weights[:0] if (weights == 1).all() else weights
        most = int(np.clip(8 * _MOST_BITSET_BYTES // max(len(examples), 1), 64, _BITSET_BLOCK_ROWS))

        def summed(first: int, last: int) -> Array:
            return sum_block(matrix, first, last, given, *engine.trees, lane, split_of, examples, margins)

        return np.asarray(sum(engine.in_blocks(summed, len(weights), most)))
