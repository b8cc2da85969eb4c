"""Implications: a variable whose labels each need some other label, as a customer needs an open facility.

Where such a variable meets nothing else, it always takes its cheapest available label. It then
leaves the graph, and what remains is a factor over the labels that it needs.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Offsets, floats, ints, lengths, offsets, spans
from mapopt.factors.nodes import NONE, Nodes
from mapopt.jit import kernel


class Choices(NamedTuple):
    """Each costs the first ``price`` in its list whose ``needed`` label is taken, or else ``fallback``.

    Prices rise along a list and are below the fallback, which may be infinite. Needed labels belong
    to binary variables.
    """

    start: Offsets
    needed: Ints
    price: Floats
    fallback: Floats

    def __bool__(self) -> bool:
        return len(self.fallback) > 0

    def picks(self, chosen: Mask) -> Offsets:
        """The position of the option that each choice takes, or NONE for the fallback."""
        picks = np.empty(len(self.fallback), np.int64)
        _pick(self, chosen, picks)
        return picks

    def cost(self, chosen: Mask) -> float:
        picks = self.picks(chosen)
        return float(self.price[picks[picks != NONE]].sum() + self.fallback[picks == NONE].sum())


NO_CHOICES = Choices(offsets([0]), ints(), floats(), floats())


def price_order(start: Offsets, price: Floats) -> Offsets:
    """The positions that sort each list by price."""
    count = lengths(start)
    if len(count) and (count == count[0]).all():
        order = price.reshape(len(count), count[0]).argsort(axis=1)
        order += start[:-1, np.newaxis]
        return order.ravel()
    order = np.empty(len(price), np.int64)
    for size in np.unique(count):  # lists of one length sort together, as the rows of a matrix
        first = start[:-1][count == size]
        block = spans(first, np.full(len(first), size)).reshape(len(first), size)
        order[block] = first[:, np.newaxis] + price[block].argsort(axis=1)
    return order


@kernel
def _pick(choices: Choices, chosen: Mask, picks: Offsets) -> None:
    for choice in range(len(picks)):
        picks[choice] = NONE
        for option in range(choices.start[choice], choices.start[choice + 1]):
            if chosen[choices.needed[option]]:
                picks[choice] = option
                break


@kernel
def propagate(choices: Choices, nodes: Nodes) -> int:
    """Make a choice's last option certain where it has no fallback. Returns how many labels died."""
    killed = 0
    for choice in range(len(choices.fallback)):
        if choices.fallback[choice] < np.inf:
            continue
        left, last = 0, choices.needed[choices.start[choice]]
        for option in range(choices.start[choice], choices.start[choice + 1]):
            if nodes.cost[choices.needed[option]] < np.inf:
                left, last = left + 1, choices.needed[option]
                if left == 2:
                    break
        # With no option left, this kills the last label of a variable, which shows the infeasibility.
        if left < 2 and nodes.cost[nodes.twin[last]] < np.inf:
            nodes.cost[nodes.twin[last]] = np.inf
            killed += 1
    return killed
