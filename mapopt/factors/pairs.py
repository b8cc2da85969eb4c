"""Dense tables over two variables."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Matrix, Offsets, floats, group, ints, offsets, starts
from mapopt.factors import bands
from mapopt.factors.nodes import Nodes
from mapopt.factors.softness import soft_least_of, softened, weigh
from mapopt.jit import helper, inline, unsigned, view
from mapopt.lanes import (
    WIDTH,
    add,
    if_finite,
    least,
    load,
    minimum,
    multiply,
    prefetch,
    push,
    put,
    span,
    splat,
    store,
    subtract,
    take,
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
    """Where each end's messages start, an order of the variables, and the shapes of the tables.

    ``star`` has the ends at variable ``v``: from ``star_start[2 * v]`` those of edges to earlier variables,
    and from ``star_start[2 * v + 1]`` those to later ones. ``band`` and ``power`` are as in ``bands``.
    """

    slot: Offsets
    order: Ints
    star_start: Offsets
    star: Offsets
    band: Ints
    power: Ints

    @staticmethod
    def build(pairs: Pairs, nodes: Nodes) -> "Layout":
        sizes = nodes.sizes[np.column_stack(pairs[:2])]
        order = np.arange(len(nodes.start) - 1, dtype=np.int32)
        shapes = bands.recognise(pairs.values, pairs.offset, sizes)
        return Layout(starts(sizes.ravel()), order, *stars(pairs, order), *shapes)


def stars(pairs: Pairs, rank: Ints) -> tuple[Offsets, Offsets]:
    """A layout's ``star_start`` and ``star``, given each variable's place in the order."""
    ahead = rank[pairs.first] < rank[pairs.second]
    return group(np.column_stack([2 * pairs.first + ahead, 2 * pairs.second + ~ahead]).ravel(), 2 * len(rank))


AHEAD = 512  # entries; a sweep asks for them this early, since it is bound by memory


@inline
def variable_at(pairs: Pairs, end: int) -> int:
    return pairs.second[unsigned(end >> 1)] if end & 1 else pairs.first[unsigned(end >> 1)]


@inline
def limits(start: Offsets, index: int) -> tuple[int, int]:
    return start[unsigned(index)], start[unsigned(index + 1)]


@view
def beliefs_at(pairs: Pairs, end: int, nodes: Nodes) -> Floats:
    first, stop = limits(nodes.start, variable_at(pairs, end))
    return span(nodes.cost, first, stop)


@view
def messages_at(layout: Layout, end: int, message: Floats) -> Floats:
    first, stop = limits(layout.slot, end)
    return span(message, first, stop)


@inline
def cavity(belief: Floats, message: Floats, keep: float, out: Floats) -> None:
    """``keep`` times the beliefs less the messages; infinite for dead labels, and to fill the last lanes."""
    for label in range(0, len(belief), WIDTH):
        own = take(belief, label)
        rest = subtract(multiply(splat(keep), own), take(message, label))
        store(out, label, if_finite(own, rest, splat(np.inf)))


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
    """For each label at this end, the soft minimum of the table plus the other end's cavity.

    ``out`` has room for ``bands.ROOM`` times the labels, and PADDING more.
    """
    edge = unsigned(end >> 1)
    first, middle = limits(layout.slot, end & ~1)
    height, width = middle - first, layout.slot[unsigned((end | 1) + 1)] - middle
    table = span(pairs.values, pairs.offset[edge], len(pairs.values))
    if layout.band[edge]:
        profile, cavities = span(table, 0, width), span(other, 0, width)
        bands.send(profile, layout.band[edge], layout.power[edge], cavities, out, temperature)
    elif end & 1:
        _send_to_columns(table, height, width, other, out, temperature)
    else:
        _send_to_rows(table, height, width, other, out, temperature)


@helper
def _send_to_columns(
    table: Floats, height: int, width: int, other: Floats, out: Floats, temperature: float
) -> None:
    coldness = splat(1 / temperature)
    for column in range(0, width, WIDTH):
        best, mass = splat(np.inf), splat(0.0)
        for row in range(height):
            best = minimum(best, add(load(table, row * width + column), splat(other[row])))
        if temperature > 0:
            for row in range(height):
                above = subtract(add(load(table, row * width + column), splat(other[row])), best)
                mass = weigh(mass, multiply(above, coldness))
            best = softened(best, mass, temperature)
        store(out, column, best)


@helper
def _send_to_rows(
    table: Floats, height: int, width: int, other: Floats, out: Floats, temperature: float
) -> None:
    coldness = splat(1 / temperature)
    for first in range(0, height, WIDTH):
        bests = masses = splat(0.0)
        for row in range(first, first + WIDTH):
            best, mass, stop = splat(np.inf), splat(0.0), width if row < height else 0
            for column in range(0, stop, WIDTH):
                prefetch(table, row * width + column + AHEAD)
                best = minimum(best, add(load(table, row * width + column), load(other, column)))
            lowest = least(best)
            bests = push(bests, lowest)
            if temperature > 0:
                for column in range(0, stop, WIDTH):
                    above = subtract(
                        add(load(table, row * width + column), load(other, column)), splat(lowest)
                    )
                    mass = weigh(mass, multiply(above, coldness))
                masses = push(masses, total(mass))
        store(out, first, softened(bests, masses, temperature) if temperature > 0 else bests)


@inline
def marginals(
    pairs: Pairs, layout: Layout, edge: int, message: Floats, nodes: Nodes, scratch: Matrix, keep: float
) -> None:
    """Put the ends' cavities in ``scratch[:2]``, and the hard messages to them in ``scratch[2:]``."""
    first, second = beliefs_at(pairs, 2 * edge, nodes), beliefs_at(pairs, 2 * edge + 1, nodes)
    cavity(first, messages_at(layout, 2 * edge, message), keep, scratch[0])
    cavity(second, messages_at(layout, 2 * edge + 1, message), keep, scratch[1])
    table = span(pairs.values, pairs.offset[edge], len(pairs.values))
    if layout.band[edge]:
        for side in range(2):
            profile, cavities = span(table, 0, len(first)), span(scratch[1 - side], 0, len(first))
            bands.send(profile, layout.band[edge], layout.power[edge], cavities, scratch[2 + side], 0.0)
    else:
        minimise_both(table, len(first), len(second), scratch)


@inline
def _increase(values: Floats, amounts: Floats, less: float) -> None:
    for label in range(0, len(values), WIDTH):
        put(values, label, add(take(values, label), subtract(take(amounts, label), splat(less))))


@helper
def reparametrise(pairs: Pairs, layout: Layout, message: Floats, nodes: Nodes) -> None:
    for end in range(2 * len(pairs.first)):
        _increase(beliefs_at(pairs, end, nodes), messages_at(layout, end, message), 0.0)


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
        floor, size = np.inf, 0
        for side in range(2):
            first, stop = limits(nodes.start, variable_at(pairs, 2 * edge + side))
            size = stop - first
            floor = _complete(scratch[2 + side], scratch[side], size)
            _increase(span(reduced, first, stop), scratch[2 + side], floor)
        hard += floor
        if temperature > 0:
            send(pairs, layout, 2 * edge + 1, scratch[0], scratch[2], temperature)
            floor = _complete(scratch[2], scratch[1], size)
            floor = soft_least_of(span(scratch[2], 0, size), floor, temperature)
        soft += floor
    return hard, soft


@inline
def _complete(sent: Floats, own: Floats, size: int) -> float:
    """Add an end's own cavity to what it was sent, which gives the edge's marginals. Returns their least."""
    best = splat(np.inf)
    for label in range(0, size, WIDTH):
        marginal = add(load(sent, label), load(own, label))
        store(sent, label, marginal)
        best = minimum(marginal, best)  # in this order it passes over a NaN in the spare lanes
    return least(best)
