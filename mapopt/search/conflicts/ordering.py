"""The order of nodes in a bitset search: cliques are built from the front, and branching is from the back."""

import numpy as np

from mapopt.arrays import Floats, Ints
from mapopt.factors.covering import Adjacency, neighbours
from mapopt.jit import kernel


def peeling_order(conflicts: Adjacency, weight: Floats) -> Ints:
    """Put last, again and again, the node whose neighbours outweigh it most."""
    order, weight = np.empty(len(weight), np.int32), np.maximum(weight, 0.0)
    _peel(conflicts, weight, -weight, order)
    return order


@kernel
def _peel(conflicts: Adjacency, weight: Floats, blocked: Floats, order: Ints) -> None:
    for node in range(len(order)):
        for other in neighbours(conflicts, node):
            blocked[node] += weight[other]
    for place in range(len(order) - 1, -1, -1):
        worst = 0
        for node in range(len(order)):
            if blocked[node] > blocked[worst]:
                worst = node
        order[place], blocked[worst] = worst, -np.inf
        for other in neighbours(conflicts, worst):
            blocked[other] -= weight[worst]
