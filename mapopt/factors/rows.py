"""Side constraints: sums of node and edge terms between two limits."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Mask, Offsets, floats, ints, lengths, offsets, reduce_lists
from mapopt.factors.nodes import NONE, Nodes
from mapopt.jit import inline, kernel


class Rows(NamedTuple):
    """``lower <= sum of weight * [label] * [partner] <= upper``; a node term has NONE for a partner.

    Terms are merged, not zero, and ordered by label. A node term of a binary variable is on its second
    label. Rows of short decimals are whole numbers, and the limits of others include a tolerance, so
    sums are compared with the limits as they are.
    """

    start: Offsets
    label: Ints
    partner: Ints
    weight: Floats
    lower: Floats
    upper: Floats

    def __bool__(self) -> bool:
        return len(self.lower) > 0

    @property
    def linear(self) -> bool:
        return not (self.partner != NONE).any()

    def use(self, chosen: Mask) -> Floats:
        taken = self.weight * (chosen[self.label] & chosen[self.partner])
        return reduce_lists(np.add, taken, self.start, 0.0)

    def cost(self, chosen: Mask) -> float:
        use = self.use(chosen)
        return 0.0 if ((self.lower <= use) & (use <= self.upper)).all() else np.inf

    def select(self, keep: Array) -> "Rows":
        """The rows of this mask."""
        count = lengths(self.start)
        term = keep.repeat(count)
        start = np.concatenate([[0], count[keep].cumsum()])
        limits = self.lower[keep], self.upper[keep]
        return Rows(start, self.label[term], self.partner[term], self.weight[term], *limits)


NO_ROWS = Rows(offsets([0]), ints(), ints(), floats(), floats(), floats())


@inline
def _weight_range(rows: Rows, nodes: Nodes, term: int, end: int) -> tuple[float, float, int]:
    """The least and greatest weight of a live label of this term's variable, and the next variable's term."""
    variable = nodes.owner[rows.label[term]]
    least, most = np.inf, -np.inf
    for label in range(nodes.start[variable], nodes.start[variable + 1]):
        weight = 0.0
        if term < end and rows.label[term] == label:
            weight = rows.weight[term]
            term += 1
        if nodes.cost[label] < np.inf:
            least, most = min(least, weight), max(most, weight)
    return least, most, term


@kernel
def propagate(rows: Rows, nodes: Nodes) -> int:
    """Kill the labels with which a linear row cannot hold. Returns how many died."""
    killed = 0
    for row in range(len(rows.lower)):
        term, end = rows.start[row], rows.start[row + 1]
        lowest = highest = widest = 0.0
        while term < end:
            least, most, term = _weight_range(rows, nodes, term, end)
            lowest, highest, widest = lowest + least, highest + most, max(widest, most - least)
        headroom, legroom = rows.upper[row] - lowest, highest - rows.lower[row]
        term = rows.start[row] if widest > min(headroom, legroom) else end
        while term < end:
            least, most, _ = _weight_range(rows, nodes, term, end)
            variable = nodes.owner[rows.label[term]]
            for label in range(nodes.start[variable], nodes.start[variable + 1]):
                weight = 0.0
                if term < end and rows.label[term] == label:
                    weight = rows.weight[term]
                    term += 1
                if nodes.cost[label] < np.inf and (weight - least > headroom or most - weight > legroom):
                    nodes.cost[label] = np.inf
                    killed += 1
    return killed
