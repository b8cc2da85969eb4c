"""Variables and the costs of their labels."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Offsets, lengths, owners, reduce_lists
from mapopt.jit import inline, unsigned, view
from mapopt.lanes import decay

NONE = -1  # in place of a label
TRUST = 2.0  # in temperatures: Newton's method on a logistic curve is safe this far


class Nodes(NamedTuple):
    """Variable ``v`` has the labels ``start[v]`` to ``start[v + 1] - 1``. A label of infinite cost is dead.

    In a graph ``cost`` is the unary cost, and in a dual state it is the belief.
    """

    start: Offsets
    owner: Ints  # the variable of each label
    twin: Ints  # the other label of a binary variable; NONE for the labels of other variables
    cost: Floats

    @staticmethod
    def build(start: Offsets, cost: Floats) -> "Nodes":
        first = start[:-1][lengths(start) == 2]
        twin = np.full(len(cost), NONE, np.int32)
        twin[first], twin[first + 1] = first + 1, first
        return Nodes(start, owners(start), twin, cost)

    @property
    def sizes(self) -> Offsets:
        return lengths(self.start)

    def minima(self) -> Floats:
        """Each variable's least cost."""
        return reduce_lists(np.minimum, self.cost, self.start, np.inf)

    def cheapest(self) -> Ints:
        """Each variable's first label of least cost."""
        label = np.arange(len(self.cost), dtype=np.int32)
        label[self.cost > self.minima()[self.owner]] = len(label)
        return reduce_lists(np.minimum, label, self.start, NONE)

    def chosen(self, labels: Ints) -> Mask:
        """A mask of the labels taken, with a last entry that makes NONE count as taken."""
        chosen = np.zeros(len(self.cost) + 1, np.bool_)
        chosen[labels] = chosen[NONE] = True
        return chosen


@inline
def margin(nodes: Nodes, label: int) -> float:
    """How much more a binary variable's label costs than its twin: inf if dead, -inf if certain."""
    return nodes.cost[unsigned(label)] - nodes.cost[unsigned(nodes.twin[unsigned(label)])]


@inline
def chance(scaled_margin: float) -> float:
    """The smoothed marginal of a binary variable's label, given its margin over the temperature."""
    odds = decay(abs(scaled_margin))
    return (odds if scaled_margin > 0 else 1.0) / (1.0 + odds)


@view
def costs_of(nodes: Nodes, variable: int) -> Floats:
    return nodes.cost[nodes.start[variable] : nodes.start[variable + 1]]


@inline
def lowest(values: Floats) -> float:
    least = np.inf
    for value in values:
        least = min(least, value)
    return least
