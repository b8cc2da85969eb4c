"""A few good and distinct solutions."""

import math

import numpy as np

from mapopt.arrays import Ints
from mapopt.factors.graph import Graph

CAPACITY = 8  # enough to recombine, and few enough that each gets its turn


class Elite:
    """Feasible solutions, best first, with their exact costs."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.solutions: list[Ints] = []
        self.costs: list[float] = []

    @property
    def cost(self) -> float:
        return self.costs[0] if self.costs else math.inf

    def add(self, labels: Ints) -> float:
        """Keep a copy if the solution is feasible, new and good enough. Returns its cost."""
        cost = self._graph.cost(labels)
        known = any(
            cost == own and (labels == other).all()
            for own, other in zip(self.costs, self.solutions, strict=True)
        )
        if cost < math.inf and not known:
            place = sum(own < cost for own in self.costs)
            self.costs.insert(place, cost)
            self.solutions.insert(place, labels.copy())
            del self.costs[CAPACITY:], self.solutions[CAPACITY:]
        return cost

    def pick(self, rng: np.random.Generator) -> Ints:
        """A solution at random, the better ones more often."""
        return self.solutions[int(rng.random() ** 2 * len(self.solutions))]
