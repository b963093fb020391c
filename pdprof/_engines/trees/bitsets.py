"""Partial dependence on the margin, without individual curves.

Each tree is descended once for a block of rows. For every swept variable on the path, a bitset holds the rows
that pass all the other splits; at a leaf, their number is the leaf's weight for the points that reach it.
"""

import numpy as np

from pdprof._engines.trees.forest import Nodes
from pdprof._engines.trees.splits import ONE, Lane, compiled, count_bits, goes_left, lowest_bit
from pdprof._stats.arrays import Array


@compiled
def _going_left(matrix: Array, first: int, count: int, nodes: Nodes, examples: Array) -> Array:
    """By (distinct split, word)."""
    words = (count + 63) // 64
    bits, flags = np.empty((len(examples), words), np.uint64), np.zeros(words * 64, np.uint8)
    eights = flags.view(np.uint64)
    for split, node in enumerate(examples):
        x, limit = matrix[nodes.feature[node], first : first + count], nodes.threshold[node]
        if nodes.level_start[node] >= 0:
            rule = (limit, nodes.missing_left[node], nodes.level_left, nodes.level_start[node], nodes.level_count[node])
            for row in range(count):
                flags[row] = goes_left(x[row], *rule)
        elif nodes.missing_left[node]:
            for row in range(count):
                flags[row] = not x[row] > limit
        else:
            for row in range(count):
                flags[row] = x[row] <= limit
        for word in range(words):
            packed = np.uint64(0)
            for byte in range(8):  # the product gathers eight 0/1 bytes into its top byte
                gathered = eights[8 * word + byte] * np.uint64(0x0102040810204080) >> np.uint64(56)
                packed |= gathered << np.uint64(8 * byte)
            bits[split, word] = packed
    return bits


@compiled
def sum_block(
    matrix: Array, first: int, last: int, weights: Array, nodes: Nodes, value: Array, roots: Array,
    first_output: Array, depth: int, lane: Lane, split_of: Array, examples: Array, margins: int,
) -> Array:  # fmt: skip
    """By (margin, point): weighted sums over the rows first..last, less the intercept.

    One more point at the end holds the rows' own predictions. Empty `weights` are all 1.
    """
    count, (sweep, entry, start) = last - first, lane
    left, right = nodes.left, nodes.right
    bits = _going_left(matrix, first, count, nodes, examples)
    words, most = bits.shape[1], min(depth, len(start) - 1) + 1
    # Slot 0 holds the rows that really come here; each other slot belongs to a sweep on the path.
    sets = np.empty((depth + 1, most, words), np.uint64)
    slots, slot_sweep = np.ones(depth + 1, np.int64), np.full((depth + 1, most), -2)
    slot_mask = np.zeros((depth + 1, most), np.uint64)
    sets[0, 0] = ~np.uint64(0)
    sets[0, 0, -1] >>= np.uint64(64 * words - count)
    sums, stack = np.zeros((margins, start[-1] + 1)), np.empty((depth + 2, 3), np.int64)
    for tree in range(len(roots)):
        stack[0, 0], stack[0, 1], stack[0, 2], top = roots[tree], -1, 0, 0
        while top >= 0:
            node, parent, level = stack[top, 0], stack[top, 1], stack[top, 2]
            top -= 1
            if parent >= 0:
                here, above, split = np.uint64(level), np.uint64(level - 1), np.uint64(split_of[parent])
                flip = np.uint64(0) if left[parent] == node else ~np.uint64(0)
                slots[here], is_new = slots[above], sweep[parent] >= 0
                for slot in range(np.uint64(slots[above])):
                    slot_sweep[here, slot], slot_mask[here, slot] = slot_sweep[above, slot], slot_mask[above, slot]
                    keep = np.uint64(0)
                    if slot_sweep[above, slot] == sweep[parent]:
                        is_new, keep, slot_mask[here, slot] = False, ~np.uint64(0), entry[node]
                    for word in range(np.uint64(words)):
                        sets[here, slot, word] = sets[above, slot, word] & (bits[split, word] ^ flip | keep)
                if is_new:
                    added = np.uint64(slots[here])
                    slot_sweep[here, added], slot_mask[here, added] = sweep[parent], entry[node]
                    for word in range(np.uint64(words)):
                        sets[here, added, word] = sets[above, 0, word]
                    slots[here] += 1
            if left[node] >= 0:
                for child in (right[node], left[node]):
                    top += 1
                    stack[top, 0], stack[top, 1], stack[top, 2] = child, node, level + 1
                continue
            real = 0.0
            for slot in range(np.uint64(slots[level])):
                total, members = 0.0, 0
                if len(weights):
                    for word in range(words):
                        remaining = sets[level, slot, word]
                        while remaining:
                            total += weights[np.uint64(first + 64 * word + lowest_bit(remaining))]
                            remaining &= remaining - ONE
                else:
                    for word in range(np.uint64(words)):
                        members += count_bits(sets[np.uint64(level), slot, word])
                total += members
                real = real if slot else total
                for column in range(value.shape[1]):
                    margin, leaf = first_output[tree] + column, value[node, column]
                    if not slot:
                        sums[margin, -1] += leaf * real
                        continue
                    moving, mask = slot_sweep[level, slot], slot_mask[level, slot]
                    sums[margin, start[moving]] -= leaf * real
                    edges, amount = mask ^ (mask << ONE), leaf * total
                    while edges and start[moving] + lowest_bit(edges) < start[moving + 1]:
                        sums[margin, start[moving] + lowest_bit(edges)] += amount
                        edges &= edges - ONE
                        amount = -amount
    for margin in range(margins):
        for moving in range(len(start) - 1):
            running = sums[margin, -1]
            for point in range(start[moving], start[moving + 1]):
                running += sums[margin, point]
                sums[margin, point] = running
    return sums
