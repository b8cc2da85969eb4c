"""Dense tables over two variables."""

import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Matrix, Offsets, floats, group, ints, offsets, starts
from mapopt.factors.nodes import Nodes, costs_of, lowest, softening
from mapopt.jit import helper, inline, kernel, view
from mapopt.lanes import (
    NEGLIGIBLE,
    WIDTH,
    Lanes,
    add,
    decay,
    decays,
    least,
    load,
    matters,
    minimum,
    multiply,
    prefetch,
    splat,
    store,
    subtract,
    total,
)
from mapopt.model.storage import Factors

PADDING = WIDTH  # vector loads run this far past the end of a table


class Pairs(NamedTuple):
    """Edge ``e`` costs ``values[offset[e] + x * size of second + y]`` at label positions ``x`` and ``y``.

    No two edges share both variables, but edges may share a table. ``values`` is never written, may
    hold entries that no edge uses, and goes on for PADDING entries after the last table.
    """

    first: Ints
    second: Ints
    offset: Offsets
    values: Floats

    def __bool__(self) -> bool:
        return len(self.first) > 0

    def as_factors(self) -> Factors:
        scope = np.column_stack([self.first, self.second]).ravel()
        return Factors(2 * np.arange(len(self.first) + 1), scope, self.offset, self.values)


NO_PAIRS = Pairs(ints(), ints(), offsets(), floats())


# The dual: an edge sends a ``message`` to each label of its two variables and keeps the remainder,
# ``table[x, y] - message[x] - message[y]``. Its two ends are ``2 * edge`` and ``2 * edge + 1``.


class Layout(NamedTuple):
    """Where each end's messages start; the ends at each variable; and which tables are Potts."""

    slot: Offsets
    star_start: Offsets
    star: Offsets
    potts: Mask

    @staticmethod
    def build(pairs: Pairs, nodes: Nodes) -> "Layout":
        variable, potts = pairs.as_factors().scope, np.empty(len(pairs.first), np.bool_)
        _find_potts(pairs, nodes, potts)
        return Layout(starts(nodes.sizes[variable]), *group(variable, len(nodes.start) - 1), potts)


AHEAD = 512  # entries; a sweep asks for them this early, since it is bound by memory
POTTS_SIZE = 8  # smaller tables are as quick to read whole


@kernel
def _find_potts(pairs: Pairs, nodes: Nodes, potts: Mask) -> None:
    """A Potts table has one finite cost for equal labels and one no lower for all others."""
    for edge in range(len(potts)):
        size, table = len(costs_of(nodes, pairs.first[edge])), pairs.values[pairs.offset[edge] :]
        square = size == len(costs_of(nodes, pairs.second[edge])) and size >= POTTS_SIZE
        if square and edge and pairs.offset[edge] == pairs.offset[edge - 1] and potts[edge - 1]:
            potts[edge] = True
            continue
        entry = 0
        while square and entry < size * size and table[entry] == table[1 if entry % (size + 1) else 0]:
            entry += 1
        potts[edge] = square and entry == size * size and table[0] <= table[1] < np.inf


@view
def beliefs_at(pairs: Pairs, end: int, nodes: Nodes) -> Floats:
    return costs_of(nodes, (pairs.first, pairs.second)[end & 1][end >> 1])


@view
def messages_at(layout: Layout, end: int, message: Floats) -> Floats:
    return message[layout.slot[end] : layout.slot[end + 1]]


@inline
def cavity(belief: Floats, message: Floats, keep: float, out: Floats) -> None:
    """``keep`` times the beliefs less the messages; infinite for dead labels, and as padding."""
    for label in range(len(belief)):
        out[label] = keep * belief[label] - message[label] if belief[label] < np.inf else np.inf
    store(out, len(belief), splat(np.inf))


@inline
def minimise_both(table: Floats, height: int, width: int, scratch: Matrix) -> None:
    """In one pass over a table, with the cavities of its rows and columns in ``scratch[0]`` and ``[1]``:
    each row's least entry plus column cavity into ``scratch[2]``, and likewise each column's into ``[3]``.
    """
    down, across, column_least = scratch[0], scratch[1], scratch[3]
    for column in range(0, width, WIDTH):
        store(column_least, column, splat(np.inf))
    for upper in range(0, height, 2):  # two rows at a time halve the traffic to the columns' minima
        lower = min(upper + 1, height - 1)
        upper_cavity, lower_cavity = splat(down[upper]), splat(down[lower])
        upper_least = lower_least = splat(np.inf)
        for column in range(0, width if min(down[upper], down[lower]) < np.inf else 0, WIDTH):
            prefetch(table, upper * width + 2 * column + AHEAD)
            above, below = load(table, upper * width + column), load(table, lower * width + column)
            upper_least = minimum(upper_least, add(above, load(across, column)))
            lower_least = minimum(lower_least, add(below, load(across, column)))
            both = minimum(add(above, upper_cavity), add(below, lower_cavity))
            store(column_least, column, minimum(load(column_least, column), both))
        scratch[2, upper], scratch[2, lower] = least(upper_least), least(lower_least)


@inline
def send(pairs: Pairs, layout: Layout, end: int, other: Floats, out: Floats, temperature: float) -> None:
    """For each label at this end, the soft minimum of the table plus the other end's cavity."""
    size, count = layout.slot[end + 1] - layout.slot[end], layout.slot[(end ^ 1) + 1] - layout.slot[end ^ 1]
    table = pairs.values[pairs.offset[end >> 1] :]
    if layout.potts[end >> 1]:
        _send_potts(table[0], table[1], other[:count], out, temperature)
    elif end & 1:
        _send_to_columns(table, count, size, other, out, temperature)
    else:
        _send_to_rows(table, size, count, other, out, temperature)


@helper
def _send_to_columns(
    table: Floats, height: int, width: int, other: Floats, out: Floats, temperature: float
) -> None:
    coldness = splat(1 / temperature)
    for column in range(0, width, WIDTH):
        best, mass = splat(np.inf), splat(0.0)
        for row in range(height):
            best = minimum(best, add(load(table, row * width + column), splat(other[row])))
        for row in range(height if temperature > 0 else 0):
            above = subtract(add(load(table, row * width + column), splat(other[row])), best)
            mass = _weigh(mass, multiply(above, coldness))
        store(out, column, best)
        store(out, column + WIDTH, mass)
        for label in range(column, min(column + WIDTH, width)):
            if out[label + WIDTH] > 1:
                out[label] -= temperature * math.log(out[label + WIDTH])


@helper
def _send_to_rows(
    table: Floats, height: int, width: int, other: Floats, out: Floats, temperature: float
) -> None:
    coldness = splat(1 / temperature)
    for row in range(height):
        best, mass = splat(np.inf), splat(0.0)
        for column in range(0, width, WIDTH):
            prefetch(table, row * width + column + AHEAD)
            best = minimum(best, add(load(table, row * width + column), load(other, column)))
        out[row] = least(best)
        for column in range(0, width if temperature > 0 else 0, WIDTH):
            above = subtract(add(load(table, row * width + column), load(other, column)), splat(out[row]))
            mass = _weigh(mass, multiply(above, coldness))
        if total(mass) > 1:
            out[row] -= temperature * math.log(total(mass))


@inline
def _weigh(mass: Lanes, distance: Lanes) -> Lanes:
    return add(mass, decays(distance)) if matters(distance) else mass


@helper
def _send_potts(equal: float, unequal: float, other: Floats, out: Floats, temperature: float) -> None:
    best = lowest(other)
    switch = best - softening(other, best, temperature) + unequal
    if temperature > 0:  # the switch counts the equal label too, at the higher cost
        equal -= temperature * math.log(1 - decay((unequal - equal) / temperature))
    for label, cost in enumerate(other):
        out[label] = min(cost + equal, switch)
        if abs(cost + equal - switch) < NEGLIGIBLE * temperature:
            out[label] -= temperature * math.log(1 + decay(abs(cost + equal - switch) / temperature))


@inline
def marginals(
    pairs: Pairs, layout: Layout, edge: int, message: Floats, nodes: Nodes, scratch: Matrix, keep: float
) -> None:
    """Put the ends' cavities in ``scratch[:2]``, and the hard messages to them in ``scratch[2:]``."""
    first, second = beliefs_at(pairs, 2 * edge, nodes), beliefs_at(pairs, 2 * edge + 1, nodes)
    cavity(first, messages_at(layout, 2 * edge, message), keep, scratch[0])
    cavity(second, messages_at(layout, 2 * edge + 1, message), keep, scratch[1])
    if layout.potts[edge]:
        for side in range(2):
            send(pairs, layout, 2 * edge + side, scratch[1 - side], scratch[2 + side], 0.0)
    else:
        minimise_both(pairs.values[pairs.offset[edge] :], len(first), len(second), scratch)


@helper
def reparametrise(pairs: Pairs, layout: Layout, message: Floats, nodes: Nodes) -> None:
    for end in range(2 * len(pairs.first)):
        belief, sent = beliefs_at(pairs, end, nodes), messages_at(layout, end, message)
        for label in range(len(belief)):
            belief[label] += sent[label]


@helper
def evaluate(
    pairs: Pairs,
    layout: Layout,
    message: Floats,
    nodes: Nodes,
    scratch: Matrix,
    temperature: float,
    reduced: Floats,
) -> tuple[float, float]:
    """The sums of the remainders' minima and soft minima. Adds to each label what it would cost its edges."""
    hard = soft = 0.0
    for edge in range(len(pairs.first)):
        marginals(pairs, layout, edge, message, nodes, scratch, 0.0)
        floor = np.inf
        for side, variable in enumerate((pairs.first[edge], pairs.second[edge])):
            first, excess = nodes.start[variable], scratch[2 + side][: len(costs_of(nodes, variable))]
            for label in range(len(excess)):
                excess[label] += scratch[side, label]
            floor = lowest(excess)
            for label in range(len(excess)):
                reduced[first + label] += excess[label] - floor
        hard += floor
        if temperature > 0:
            send(pairs, layout, 2 * edge + 1, scratch[0], scratch[2], temperature)
            smoothed = scratch[2][: len(costs_of(nodes, pairs.second[edge]))]
            for label in range(len(smoothed)):
                smoothed[label] += scratch[1, label]
            floor = lowest(smoothed)
            floor -= softening(smoothed, floor, temperature)
        soft += floor
    return hard, soft
