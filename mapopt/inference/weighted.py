"""A shortcut for the sum-product message of a pair, which takes an exponential a label, not an entry.

With ``weight = exp(least entry - table)`` worked out once, the message is the logarithm of a product of a
matrix and a vector. Where some sum is too small to be accurate, the soft minimum has to do the work.
"""

import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Matrix
from mapopt.factors.pairs import Layout, Pairs
from mapopt.factors.softness import least_of
from mapopt.jit import inline, kernel, unsigned
from mapopt.lanes import WIDTH, add, decays, load, logs, multiply, push, span, splat, store, subtract, total

LEAST_SUM = 2.0**-20  # beside this, the weights that the fast exponential drops are below 1e-9
LEAST, UNEQUAL, BONUS = range(3)  # a table's least entry; a Potts table's weight, and what equality adds


class Weighted(NamedTuple):
    weight: Floats  # laid out like the pairs' values
    summary: Matrix  # by edge

    @staticmethod
    def build(pairs: Pairs, layout: Layout) -> "Weighted":
        weighted = Weighted(np.zeros(len(pairs.values)), np.empty((len(pairs.first), 3)))
        _weigh(pairs, layout, weighted)
        return weighted


NOT_WEIGHTED = Weighted(np.zeros(0), np.empty((0, 3)))


@inline
def _size(layout: Layout, end: int) -> int:
    return layout.slot[unsigned(end + 1)] - layout.slot[unsigned(end)]


@kernel
def _weigh(pairs: Pairs, layout: Layout, weighted: Weighted) -> None:
    for edge, offset in enumerate(pairs.offset):
        entries = _size(layout, 2 * edge) * _size(layout, 2 * edge + 1)
        table, summary = pairs.values[offset : offset + entries], weighted.summary[edge]
        if layout.band[edge] == 1:
            summary[LEAST], summary[UNEQUAL] = table[0], math.exp(table[0] - table[1])
            summary[BONUS] = 1 - summary[UNEQUAL]
        elif edge and offset == pairs.offset[edge - 1] and layout.band[edge] == layout.band[edge - 1]:
            summary[LEAST] = weighted.summary[edge - 1, LEAST]
        else:
            summary[LEAST] = least_of(table)
            for entry, cost in enumerate(table):
                weighted.weight[offset + entry] = math.exp(summary[LEAST] - cost) if cost < np.inf else 0.0


@inline
def send_weighted(
    weighted: Weighted, pairs: Pairs, layout: Layout, end: int, other: Floats, chance: Floats, out: Floats
) -> bool:
    """As ``pairs.send`` at temperature 1, if it returns true. ``chance`` is scratch space."""
    edge, size, count = unsigned(end >> 1), _size(layout, end), _size(layout, end ^ 1)
    best, mass = least_of(span(other, 0, count)), splat(0.0)
    for label in range(0, count, WIDTH):
        part = decays(subtract(load(other, label), splat(best)))
        store(chance, label, part)
        mass = add(mass, part)
    if layout.band[edge] == 1:
        unequal, bonus = (
            splat(total(mass) * weighted.summary[edge, UNEQUAL]),
            splat(weighted.summary[edge, BONUS]),
        )
        for label in range(0, size, WIDTH):
            store(out, label, add(unequal, multiply(bonus, load(chance, label))))
    elif end & 1:
        _sum_columns(
            span(weighted.weight, pairs.offset[edge], len(weighted.weight)), count, size, chance, out
        )
    else:
        _sum_rows(span(weighted.weight, pairs.offset[edge], len(weighted.weight)), size, count, chance, out)
    if not least_of(span(out, 0, size)) >= LEAST_SUM:
        return False
    shift = splat(best + weighted.summary[edge, LEAST] - math.log(LEAST_SUM))
    for label in range(0, size, WIDTH):
        store(out, label, subtract(shift, logs(multiply(load(out, label), splat(1 / LEAST_SUM)))))
    return True


@inline
def _sum_columns(weight: Floats, height: int, width: int, chance: Floats, out: Floats) -> None:
    for column in range(0, width, WIDTH):
        mass = splat(0.0)
        for row in range(height):
            mass = add(mass, multiply(load(weight, row * width + column), splat(chance[unsigned(row)])))
        store(out, column, mass)


@inline
def _sum_rows(weight: Floats, height: int, width: int, chance: Floats, out: Floats) -> None:
    for first in range(0, height, WIDTH):
        masses = splat(0.0)
        for row in range(first, first + WIDTH):
            mass = splat(0.0)
            for column in range(0, width if row < height else 0, WIDTH):
                mass = add(mass, multiply(load(weight, row * width + column), load(chance, column)))
            masses = push(masses, total(mass))
        store(out, first, masses)
