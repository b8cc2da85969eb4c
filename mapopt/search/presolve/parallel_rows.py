"""Merge rows that are equal or opposite into one row with two limits.

Whole rows have been divided by their common divisors by then, so their multiples count as equal too.
"""

import math

import numpy as np

from mapopt.arrays import Mask, Offsets
from mapopt.factors.graph import Graph, Reduction
from mapopt.factors.rows import Rows
from mapopt.jit import inline, kernel

MIXER = 0x2545F4914F6CDD1D  # odd, with well-spread bits
SLOTS_PER_ROW = 2  # keeps the probes of the hash table short


def merge_parallel_rows(graph: Graph) -> Reduction | None:
    count = len(graph.rows.lower)
    if count < 2:
        return None
    rows = graph.rows._replace(lower=graph.rows.lower.copy(), upper=graph.rows.upper.copy())
    kept, slots = np.ones(count, np.bool_), np.full(1 << (SLOTS_PER_ROW * count).bit_length(), -1, np.int64)
    _merge(rows, np.abs(rows.weight).view(np.int64), slots, kept)
    if kept.all():
        return None
    constant = math.inf if (rows.lower > rows.upper).any() else graph.constant
    return Reduction(graph._replace(rows=rows.select(kept), constant=constant), lambda labels: labels)


@kernel
def _merge(rows: Rows, bits: Offsets, slots: Offsets, kept: Mask) -> None:
    """Move each row's limits to the first row parallel to it. ``bits`` are those of the weights' sizes."""
    for row in range(len(kept)):
        if rows.start[row] == rows.start[row + 1]:
            continue
        code, leading = 0, rows.weight[rows.start[row]] > 0
        for term in range(rows.start[row], rows.start[row + 1]):
            literal = 2 * rows.label[term] + ((rows.weight[term] > 0) == leading)
            code = (code + bits[term] + literal + (rows.partner[term] << 24)) * MIXER
            code ^= code >> 32
        slot = code & (len(slots) - 1)
        while slots[slot] >= 0 and _ratio(rows, slots[slot], row) == 0:
            slot = (slot + 1) & (len(slots) - 1)
        first = slots[slot]
        if first < 0:
            slots[slot] = row
            continue
        lower, upper = rows.lower[row], rows.upper[row]
        if _ratio(rows, first, row) < 0:
            lower, upper = -upper, -lower
        rows.lower[first], rows.upper[first] = max(rows.lower[first], lower), min(rows.upper[first], upper)
        kept[row] = False


@inline
def _ratio(rows: Rows, first: int, second: int) -> float:
    """1 if the rows have equal terms, -1 if they have opposite ones, and 0 otherwise."""
    shift = rows.start[second] - rows.start[first]
    if rows.start[second + 1] - rows.start[first + 1] != shift:
        return 0.0
    sign = 1.0 if rows.weight[rows.start[first]] == rows.weight[rows.start[second]] else -1.0
    for term in range(rows.start[first], rows.start[first + 1]):
        same = (
            rows.label[term] == rows.label[term + shift] and rows.partner[term] == rows.partner[term + shift]
        )
        if not same or rows.weight[term] != sign * rows.weight[term + shift]:
            return 0.0
    return sign
