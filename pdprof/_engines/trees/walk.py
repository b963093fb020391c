"""Every row's curve for every variable, in one walk of each tree.

Rows first follow their real paths. Then, at each split on a swept variable, the rows of one child enter the
other, carrying the grid points that would go there. At a leaf, (leaf - real leaf) is added to those points
through a difference array. Rows move as lists that each split partitions, which avoids a branch per row.
"""

import numpy as np

from pdprof._engines.trees.forest import Nodes
from pdprof._engines.trees.splits import ONE, Lane, compiled, goes_left, lowest_bit
from pdprof._stats.arrays import Array


@compiled
def walk_block(
    matrix: Array, first: int, last: int, nodes: Nodes, value: Array, roots: Array, first_output: Array,
    depth: int, lane: Lane, own: Array, curves: Array,
) -> None:  # fmt: skip
    """For the rows first..last of `matrix` (feature, row): add to `own` (margin, row), and fill `curves`
    (margin, point, row)."""
    count, width = last - first, value.shape[1]
    order, strayed = np.arange(count).astype(np.uint32), np.empty(count, np.uint32)
    real_leaf = np.empty((width, count))
    steps = np.zeros((len(own), lane.start[-1], count))
    stack, masks = np.empty((depth + 2, 3), np.int64), np.empty(depth + 2, np.uint64)
    largest = len(value) - roots[-1]
    for tree in range(1, len(roots)):  # np.diff takes seconds to compile
        largest = max(largest, roots[tree] - roots[tree - 1])
    forks = np.empty((min(largest, count * depth) + 1, 4), np.int64)
    # Arrays are unpacked once and indexed in place: each call or view in the loops would count references.
    left, right, feature, threshold = nodes.left, nodes.right, nodes.feature, nodes.threshold
    missing_left, level_start = nodes.missing_left, nodes.level_start
    sweep, entry, start = lane
    for tree in range(len(roots)):
        output, forked, detour, moving = first_output[tree], 0, -1, -1
        rows, top = order, 0
        stack[0, 0], stack[0, 1], stack[0, 2] = roots[tree], 0, count
        while True:
            if top < 0:  # start the next detour: one child's real rows enter its sibling
                detour += 1
                if detour == 2 * forked:
                    break
                node, side = forks[detour // 2, 0], detour % 2
                low, high = forks[detour // 2, 1 + side], forks[detour // 2, 2 + side]
                sibling = left[node] if side else right[node]
                if low == high or not entry[sibling]:
                    continue
                for position in range(np.uint64(low), np.uint64(high)):
                    strayed[position] = order[position]
                if moving < 0:
                    rows = strayed
                moving, top, masks[0] = sweep[node], 0, entry[sibling]
                stack[0, 0], stack[0, 1], stack[0, 2] = sibling, low, high
            node, low, high, mask = stack[top, 0], stack[top, 1], stack[top, 2], masks[top]
            top -= 1
            begin, end = np.uint64(low), np.uint64(high)
            if left[node] < 0:
                for column in range(width):
                    leaf = value[node, column]
                    if moving < 0:
                        for position in range(begin, end):
                            real_leaf[column, rows[position]] = leaf
                        continue
                    edges, size = mask ^ (mask << ONE), start[moving + 1] - start[moving]
                    sign = 1.0
                    while edges and lowest_bit(edges) < size:
                        margin, point = np.uint64(output + column), np.uint64(start[moving] + lowest_bit(edges))
                        for position in range(begin, end):
                            row = rows[position]
                            steps[margin, point, row] += sign * (leaf - real_leaf[np.uint64(column), row])
                        edges &= edges - ONE
                        sign = -sign
                continue
            if moving >= 0 and sweep[node] == moving:  # the points divide, and the rows stay together
                for child in (left[node], right[node]):
                    if entry[child]:
                        top += 1
                        stack[top, 0], stack[top, 1], stack[top, 2], masks[top] = child, low, high, entry[child]
                continue
            cut, axis, limit, shift = begin, np.uint64(feature[node]), threshold[node], np.uint64(first)
            if level_start[node] >= 0:
                rule = (limit, missing_left[node], nodes.level_left, level_start[node], nodes.level_count[node])
                for position in range(begin, end):
                    row = rows[position]
                    rows[position], rows[cut] = rows[cut], row
                    cut += np.uint64(goes_left(matrix[axis, shift + row], *rule))
            elif missing_left[node]:
                for position in range(begin, end):
                    row = rows[position]
                    rows[position], rows[cut] = rows[cut], row
                    cut += np.uint64(not matrix[axis, shift + row] > limit)
            else:
                for position in range(begin, end):
                    row = rows[position]
                    rows[position], rows[cut] = rows[cut], row
                    cut += np.uint64(matrix[axis, shift + row] <= limit)
            middle = np.int64(cut)
            if moving < 0 and sweep[node] >= 0:
                forks[forked, 0], forks[forked, 1], forks[forked, 2], forks[forked, 3] = node, low, middle, high
                forked += 1
            for child, child_low, child_high in ((right[node], middle, high), (left[node], low, middle)):
                if child_low < child_high:
                    top += 1
                    stack[top, 0], stack[top, 1], stack[top, 2], masks[top] = child, child_low, child_high, mask
        for column in range(width):
            for row in range(count):
                own[output + column, first + row] += real_leaf[column, row]
    _accumulate(steps, start, own, first, curves)


@compiled
def _accumulate(steps: Array, start: Array, own: Array, first: int, curves: Array) -> None:
    for margin in range(len(own)):
        for sweep in range(len(start) - 1):
            for point in range(start[sweep], start[sweep + 1]):
                before = own[margin, first:] if point == start[sweep] else curves[margin, point - 1, first:]
                after, step = curves[margin, point, first:], steps[margin, point]
                for row in range(len(step)):
                    after[row] = before[row] + step[row]
