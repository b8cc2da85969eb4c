"""Tighten rows of whole numbers (Savelsbergh 1994).

A row is divided by the greatest common divisor of its weights, and its limits are rounded inwards. Where
only one limit can fail, and by at most ``excess``, no weight need be larger than that. Both steps hold
for any indicators, so they also serve edge terms and variables of many labels.
"""

import math

import numpy as np

from mapopt.factors.graph import Graph, Reduction
from mapopt.factors.rows import Rows
from mapopt.jit import helper, kernel
from mapopt.model.numbers import EXACT


def tighten_rows(graph: Graph) -> Reduction | None:
    if not graph.rows:
        return None
    old = graph.rows
    rows = old._replace(weight=old.weight.copy(), lower=old.lower.copy(), upper=old.upper.copy())
    if not _tighten(rows):
        return None
    constant = math.inf if (rows.lower > rows.upper).any() else graph.constant
    return Reduction(graph._replace(rows=rows, constant=constant), lambda labels: labels)


@kernel
def _tighten(rows: Rows) -> int:
    """Rewrite the rows in place. Returns the number of changes."""
    changes = 0
    for row in range(len(rows.lower)):
        lowest = highest = 0.0
        whole = True
        for weight in rows.weight[rows.start[row] : rows.start[row + 1]]:
            lowest, highest = lowest + min(weight, 0.0), highest + max(weight, 0.0)
            whole &= weight == np.floor(weight)
        if not whole or not 0 < highest - lowest < EXACT:
            continue
        if rows.lower[row] <= lowest <= rows.upper[row] < highest:
            changes += _clip(rows, row, highest - np.floor(rows.upper[row]), 1.0)
        elif lowest < rows.lower[row] <= highest <= rows.upper[row]:
            changes += _clip(rows, row, np.ceil(rows.lower[row]) - lowest, -1.0)
        changes += _divide(rows, row)
    return changes


@helper
def _clip(rows: Rows, row: int, excess: float, side: float) -> bool:
    """Clip the weights of a row of which only the upper limit (side 1) or the lower (side -1) can fail."""
    clipped, shift = False, 0.0
    for term in range(rows.start[row], rows.start[row + 1]):
        weight = rows.weight[term]
        if abs(weight) > excess:
            clipped, rows.weight[term] = True, math.copysign(excess, weight)
            shift += max(0.0, side * weight - excess)
    if clipped:
        rows.upper[row] = np.floor(rows.upper[row]) - shift if side > 0 else np.inf
        rows.lower[row] = np.ceil(rows.lower[row]) + shift if side < 0 else -np.inf
    return clipped


@helper
def _divide(rows: Rows, row: int) -> bool:
    divisor = 0
    for term in range(rows.start[row], rows.start[row + 1]):
        divisor = math.gcd(divisor, int(rows.weight[term]))
        if divisor == 1:
            return False
    for term in range(rows.start[row], rows.start[row + 1]):
        rows.weight[term] /= divisor
    rows.lower[row] = np.ceil(np.ceil(rows.lower[row]) / divisor)
    rows.upper[row] = np.floor(np.floor(rows.upper[row]) / divisor)
    return True
