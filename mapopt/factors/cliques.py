"""At most one of a set of labels: conflicts, and cliques of them."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Ints, Mask, Offsets, ints, offsets
from mapopt.factors.nodes import Nodes
from mapopt.jit import kernel
from mapopt.model.storage import Groups


class Cliques(NamedTuple):
    """At most one label of each list is taken. A list has two labels or more, of distinct binary variables.

    Lists may repeat or contain one another. An implication between binaries is a conflict with a twin.
    """

    start: Offsets
    label: Ints

    def __bool__(self) -> bool:
        return len(self.start) > 1

    def cost(self, chosen: Mask) -> float:
        return np.inf if Groups(*self).broken(chosen).any() else 0.0


NO_CLIQUES = Cliques(offsets([0]), ints())


@kernel
def propagate(cliques: Cliques, nodes: Nodes) -> int:
    """Kill the labels that conflict with a certain one. Returns how many died."""
    killed = 0
    for clique in range(len(cliques.start) - 1):
        members = cliques.label[cliques.start[clique] : cliques.start[clique + 1]]
        for certain in members:
            if nodes.cost[nodes.twin[certain]] == np.inf:
                for label in members:
                    if label != certain and nodes.cost[label] < np.inf:
                        nodes.cost[label] = np.inf
                        killed += 1
                break
    return killed
