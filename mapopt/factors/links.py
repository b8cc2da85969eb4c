"""Agreement between a joint variable and one of its parts.

An edge whose belief is needed, a higher-order table and a cluster each become one more variable,
whose labels are the joint labels. Links tie it to the variables or edges that it covers.
"""

import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Matrix, Offsets, ints, lengths, offsets, starts
from mapopt.factors.nodes import Nodes, lowest
from mapopt.factors.pairs import limits
from mapopt.jit import helper, inline, unsigned
from mapopt.lanes import WIDTH, decay, decays, load, matters, multiply, push, span, splat, store, subtract


class Links(NamedTuple):
    """Link ``k`` sorts the labels of two variables into groups, and both must take the same group.

    ``group[offset[k]:offset[k + 1]]`` has the group of each of the parent's labels, then of each of the
    child's. The groups count from 0, and there are ``start[k + 1] - start[k]`` of them.
    """

    parent: Ints
    child: Ints
    start: Offsets
    offset: Offsets
    group: Ints

    def __bool__(self) -> bool:
        return len(self.parent) > 0

    def select(self, keep: Mask) -> "Links":
        groups, labels = lengths(self.start), lengths(self.offset)
        layout = starts(groups[keep]), starts(labels[keep]), self.group[keep.repeat(labels)]
        return Links(self.parent[keep], self.child[keep], *layout)


NO_LINKS = Links(ints(), ints(), offsets([0]), offsets([0]), ints())


# The dual: a link moves one ``message`` for each group from the parent's labels to the child's.


@inline
def _sides(links: Links, link: int, nodes: Nodes) -> tuple[Floats, Ints, Floats, Ints]:
    """The beliefs and groups of the parent's labels, then of the child's."""
    first, stop = limits(links.offset, link)
    parent = span(nodes.cost, *limits(nodes.start, links.parent[unsigned(link)]))
    child = span(nodes.cost, *limits(nodes.start, links.child[unsigned(link)]))
    middle = first + len(parent)
    return parent, span(links.group, first, middle), child, span(links.group, middle, stop)


@inline
def _shift(belief: Floats, group: Ints, amount: Floats, sign: float) -> None:
    for label in range(len(belief)):
        belief[label] += sign * amount[unsigned(group[label])]


@inline
def _marginalise(belief: Floats, group: Ints, least: Floats, mass: Floats, temperature: float) -> None:
    """Each group's least belief and, above temperature 0, its mass relative to that.

    ``mass`` has room for WIDTH more numbers.
    """
    for each in range(len(least)):
        least[each], mass[each] = np.inf, 0.0
    present, best = unsigned(group[0]), np.inf
    for label in range(len(belief)):  # a run of one group stays in a register, not waiting on memory
        if unsigned(group[label]) != present:
            least[present], present = best, unsigned(group[label])
            best = least[present]
        best = min(best, belief[label])
    least[present] = best
    if temperature > 0:
        coldness, whole = 1 / temperature, len(belief) - len(belief) % WIDTH
        for first in range(0, whole, WIDTH):
            floor = splat(0.0)
            for label in range(first, first + WIDTH):
                floor = push(floor, least[unsigned(group[unsigned(label)])])
            distance = multiply(subtract(load(belief, first), floor), splat(coldness))
            if matters(distance):
                store(mass, len(least), decays(distance))
                for lane in range(WIDTH):
                    mass[unsigned(group[unsigned(first + lane)])] += mass[unsigned(len(least) + lane)]
        for label in range(whole, len(belief)):
            mass[unsigned(group[label])] += decay((belief[label] - least[unsigned(group[label])]) * coldness)


@helper
def reparametrise(links: Links, message: Floats, nodes: Nodes) -> None:
    for link in range(len(links.parent)):
        parent, parent_group, child, child_group = _sides(links, link, nodes)
        sent = span(message, *limits(links.start, link))
        _shift(parent, parent_group, sent, -1.0)
        _shift(child, child_group, sent, 1.0)


@inline
def _transfer(
    links: Links,
    link: int,
    message: Floats,
    nodes: Nodes,
    scratch: Matrix,
    give: float,
    take: float,
    temperature: float,
) -> None:
    """Hand the child ``give`` times the parent's marginals, less ``take`` times its own.

    The two must be equal above temperature 0. A group that is dead on one side dies on the other.
    """
    parent, parent_group, child, child_group = _sides(links, link, nodes)
    sent = span(message, *limits(links.start, link))
    above, below = span(scratch[0], 0, len(sent)), span(scratch[1], 0, len(sent))
    if give:
        _marginalise(parent, parent_group, above, scratch[2], temperature)
    _marginalise(child, child_group, below, scratch[3], temperature)
    for each in range(len(sent)):
        above[each] = above[each] if give else 0.0
        if above[each] + below[each] == np.inf:
            above[each] = below[each] = np.inf
            continue
        change = give * above[each] - take * below[each]
        if temperature > 0 and scratch[2, each] != scratch[3, each]:
            change -= give * temperature * math.log(scratch[2, each] / scratch[3, each])
        sent[each] += change
        above[each], below[each] = -change, change
    _shift(parent, parent_group, above, 1.0)
    _shift(child, child_group, below, 1.0)


@helper
def sweep(links: Links, message: Floats, nodes: Nodes, scratch: Matrix, temperature: float) -> None:
    """Smoothed, level each link. Else MPLP: a parent gathers its children's costs and deals them back."""
    first = 0
    while first < len(links.parent):
        end = first + 1
        while end < len(links.parent) and links.parent[end] == links.parent[first]:
            end += 1
        for dealing in range(1 if temperature > 0 else 2):
            for link in range(first, end):
                give = 0.5 if temperature > 0 else dealing / (end - link + 1)
                _transfer(
                    links, link, message, nodes, scratch, give, 0.0 if dealing else 1 - give, temperature
                )
        first = end


@helper
def add_reduced_costs(links: Links, nodes: Nodes, scratch: Matrix, reduced: Floats) -> None:
    """Add to each child's label what taking it would cost the parent."""
    for link in range(len(links.parent)):
        parent, parent_group, _, child_group = _sides(links, link, nodes)
        excess = span(scratch[0], 0, links.start[link + 1] - links.start[link])
        _marginalise(parent, parent_group, excess, scratch[1], 0.0)
        least, first = lowest(excess), nodes.start[links.child[link]]
        for label, each in enumerate(child_group):
            reduced[first + label] += excess[each] - least
