"""The engine for single rows' curves: it runs the compiled traversal on blocks of rows."""

from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdprof._engines.base import Batch, sweep_size
from pdprof._engines.trees.bitsets import WORD, word_count
from pdprof._engines.trees.engine import TreeEngine
from pdprof._engines.trees.forest import Forest
from pdprof._engines.trees.lanes import BAND_POINTS, Lanes
from pdprof._engines.trees.threads import in_threads, thread_count
from pdprof._stats.arrays import Array

_BLOCK_ROWS = 2048
_LEAST_THREAD_ROWS = 256
_BLOCK_NODES = 500_000  # an interrupt waits for one block of rows to pass one run of trees
_BLOCK_TREES = 500
_MOST_UNSORTED_NODES = 500  # per tree


class TraversalEngine(TreeEngine[Lanes]):
    def lay_out(self, forest: Forest, features: list[Array], points: Array, sizes: Array) -> Lanes:
        return Lanes.of(forest, features, points, sizes)

    def batch(self, frame: pd.DataFrame, matrix: Array, layout: Lanes) -> Batch:
        return _TraversalBatch(self, frame, matrix, layout)

    def chunk_rows(self, points_per_row: int) -> int:
        sizes = [sweep_size(sweep) for sweep in self.sweeps]
        held = min(sum(sizes), BAND_POINTS + max(sizes, default=0)) * len(self.trees.forest.intercept)
        return super().chunk_rows(max(held // self.model.width, points_per_row))


class _LanePoints(NamedTuple):
    """Up to 64 points of each sweep of a band."""

    sweep: Array  # by node, counting from the band's first; or -1
    entry: Array  # by node
    start: Array  # by sweep: where its points begin among this round's; one more entry closes the last


class _TraversalBatch(Batch):
    def __init__(self, engine: TraversalEngine, frame: pd.DataFrame, matrix: Array, lanes: Lanes) -> None:
        super().__init__(engine, frame)
        self.trees, self.matrix, self.lanes, self.forest = engine.trees, matrix, lanes, lanes.forest
        self._band: dict[int, list[Array]] = {}  # by sweep, of the last band that was traversed: each round's steps
        self._places: Array | None = None  # of each row in `matrix`, if that is in another order
        if len(self.forest.value) > _MOST_UNSORTED_NODES * len(self.forest.roots):
            self._sort_by_leaf()

    def _sort_by_leaf(self) -> None:
        """Like rows share their paths, so a block of them visits far fewer nodes of a deep tree."""
        length, forest = len(self.frame), self.forest
        unswept = _LanePoints(np.full_like(self.lanes.sweep, -1), self.lanes.entry[0], np.zeros(1, np.int64))
        own = np.zeros((len(forest.intercept), length))
        order = self._traverse_block(unswept, np.arange(1), own, np.zeros((0, 0, 0)), range(length))
        self.matrix, self._places = self.matrix.take(order, axis=1), np.argsort(order)

    def _in_order(self, margins: Array) -> Array:
        return margins if self._places is None else margins.take(self._places, axis=-1)

    @cached_property
    def own(self) -> Array:
        return self.trees.predictions(self._in_order(self._own_margins))

    def dense(self, sweep: int) -> Array:
        return self.trees.predictions(self._margins(sweep)).swapaxes(0, 1)

    def at(self, sweep: int, rows: Array, points: Array) -> Array:
        return self.trees.predictions(self._margins(sweep)[:, points, rows])

    @cached_property
    def _own_margins(self) -> Array:
        return self._traverse_band(0, every_tree=True) + self.forest.intercept[:, None]

    def _margins(self, sweep: int) -> Array:
        """By (margin, point, row)."""
        own = self._own_margins
        if sweep not in self._band:
            self._traverse_band(self.lanes.band[sweep], every_tree=False)
        margins = np.empty((len(own), self.lanes.sizes[sweep], len(self.frame)))
        for lane, steps in enumerate(self._band[sweep]):
            before = own
            for point in range(steps.shape[1]):
                before = np.add(before, steps[:, point], out=margins[:, WORD * lane + point])
        return self._in_order(margins)

    def _traverse_band(self, band: int, every_tree: bool) -> Array:
        """Keep its steps, and return the sum of the traversed trees' leaves by (margin, row)."""
        lanes, forest, sums = self.lanes, self.forest, []
        first, last = np.searchsorted(lanes.band, [band, band + 1]).tolist()
        self._band = {sweep: [] for sweep in range(first, last)}
        for lane in range(word_count(lanes.sizes[first:last].max(initial=1))):
            held = np.clip(lanes.sizes[first:last] - WORD * lane, 0, WORD)
            local = np.full(len(lanes.sizes) + 1, -1, np.int32)
            local[first:last] = np.where(held > 0, np.arange(len(held)), -1)
            points = _LanePoints(local[lanes.sweep], lanes.entry[lane], np.cumsum([0, *held]))
            needed = np.logical_or.reduceat(points.sweep >= 0, forest.roots) | (every_tree and not lane)
            own, steps = self._traverse(points, np.flatnonzero(needed))
            sums.append(own)
            for sweep, (start, stop) in enumerate(pairwise(points.start), first):
                self._band[sweep].append(steps[:, start:stop])
        return sums[0]

    def _traverse(self, points: _LanePoints, trees: Array) -> tuple[Array, Array]:
        forest, length = self.forest, len(self.frame)
        own = np.zeros((len(forest.intercept), length))
        steps = np.zeros((len(own), points.start[-1], length))
        threads = max(min(thread_count(self.trees.threads), length // _LEAST_THREAD_ROWS), 1)
        count = threads * -(-length // (_BLOCK_ROWS * threads))
        blocks = [range(*ends) for ends in pairwise(length * index // count for index in range(count + 1))]
        step = int(np.clip(_BLOCK_NODES * len(forest.roots) // len(forest.value), 16, _BLOCK_TREES))
        for start in range(0, len(trees), step):
            in_threads(partial(self._traverse_block, points, trees[start : start + step], own, steps), blocks, threads)
        return own, steps

    def _traverse_block(self, points: _LanePoints, trees: Array, own: Array, steps: Array, rows: range) -> Array:
        """Add the trees to `own` and `steps`, and return the block's rows in the order of the last tree's leaves."""
        from pdprof._engines.trees.traversal import traverse_block

        forest, depth = self.forest, self.lanes.depth
        lists = np.tile(np.arange(len(rows), dtype=np.uint32), (2, 1))
        stack, forks = (np.empty((size, 4), np.int64) for size in (depth + 2, len(rows) * depth + 1))
        real_leaf = np.empty((forest.value.shape[1], len(rows)))
        traverse_block(
            self.matrix, *forest.nodes, forest.value, forest.roots[trees], forest.first_output[trees], *points,
            np.uint64(rows.start), lists, stack, forks, real_leaf, own, steps,
        )  # fmt: skip
        return np.asarray(lists[0])
