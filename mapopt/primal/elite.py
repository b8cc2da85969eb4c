"""A few good and distinct solutions."""

import math
from collections import deque

import numpy as np

from mapopt.arrays import Ints
from mapopt.factors.graph import Graph

CAPACITY = 8  # enough to recombine, and few enough that each gets its turn
CHECK_WORK, ENTRY_WORK = 40_000, 6  # nanoseconds, roughly, to work out a cost: in all, and for each entry


class Elite:
    """Feasible solutions, best first, with their exact costs."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.solutions: list[Ints] = []
        self.costs: list[float] = []
        self._recent: deque[tuple[bytes, float]] = deque(maxlen=CAPACITY)
        lists = graph.nodes.cost, graph.products.reward, graph.cliques.label, graph.rows.label
        entries = sum(part.size for part in lists) + 10 * (len(graph.pairs.first) + len(graph.tables.scope))
        self.check_work = CHECK_WORK + ENTRY_WORK * entries

    @property
    def cost(self) -> float:
        return self.costs[0] if self.costs else math.inf

    def cost_of(self, labels: Ints) -> float:
        """The graph's cost, which walks that end in the same place work out only once."""
        key = labels.tobytes()
        for other, cost in self._recent:
            if other == key:
                return cost
        self._recent.appendleft((key, self._graph.cost(labels)))
        return self._recent[0][1]

    def add(self, labels: Ints) -> int:
        """Keep a copy if the solution is feasible, new and good enough. Returns the work done."""
        latest = self._recent[0] if self._recent else None
        cost = self.cost_of(labels)
        known = any(
            cost == own and (labels == other).all()
            for own, other in zip(self.costs, self.solutions, strict=True)
        )
        if cost < math.inf and not known:
            place = sum(own < cost for own in self.costs)
            self.costs.insert(place, cost)
            self.solutions.insert(place, labels.copy())
            del self.costs[CAPACITY:], self.solutions[CAPACITY:]
        return len(labels) if self._recent[0] is latest else self.check_work

    def pick(self, rng: np.random.Generator) -> Ints:
        """A solution at random, the better ones more often."""
        return self.solutions[int(rng.random() ** 2 * len(self.solutions))]
