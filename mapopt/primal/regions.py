"""Neighbourhood search for tables: solve random regions by soft arc consistency, and kick when none gains.

The walk has a solution of its own, which a kick makes worse. If it has not recovered by the next kick,
it goes back. Some regions must change their centre's label at no greater cost, which crosses plateaus.
"""

import math
from collections.abc import Iterator

import numpy as np

from mapopt.arrays import Array, Ints, Mask
from mapopt.goal import Goal
from mapopt.primal.neighbourhoods import meetings
from mapopt.search.consistency import ConsistencySearch

FIRST_SIZE, LEAST_SIZE = 10, 3  # free variables
GROWTH, SHRINKING = 1.05, 0.93  # after a region that was searched to the end, and one that was not
EFFORT = 5_000_000  # work of one region's search; with less, regions miss the clusters that must move as one
OVERHEAD = 200_000, 100  # work of setting one up: fixed, and for each variable
PATIENCE = 2  # kick once each variable has been free about so often in vain
SIDEWAYS = 0.3  # of the regions


class Regions:
    def __init__(self, goal: Goal) -> None:
        self._goal, self._graph, self._rng = goal, goal.graph, goal.run.rng
        self._search, self._meetings = ConsistencySearch(goal.graph), meetings(goal.graph)
        self._size, self._overhead = float(FIRST_SIZE), OVERHEAD[0] + OVERHEAD[1] * goal.graph.variable_count

    def steps(self) -> Iterator[float]:
        """Search one region after another, and yield the work of each."""
        goal, cost_of = self._goal, self._graph.cost
        while goal.labels is None:
            yield EFFORT
        labels = home = known = goal.labels
        stale = 0.0
        while True:
            if goal.labels is not known:
                labels = home = known = goal.labels
            region, cost, work = self._region(), cost_of(labels), self._search.work
            if stale > PATIENCE * len(labels):
                home = labels if cost <= cost_of(home) else home
                labels, stale = self._best(home, region, len(region), math.inf), 0
            else:
                sideways = self._rng.random() < SIDEWAYS
                labels = self._best(
                    labels, region, sideways, cost + goal.noise if sideways else self._below(cost)
                )
                stale = 0 if cost_of(labels) <= self._below(cost) else stale + len(region)
                self._size *= GROWTH if self._search.bound == math.inf else SHRINKING
                self._size = min(max(self._size, LEAST_SIZE), len(labels))
            yield self._search.work - work + self._overhead

    def _below(self, cost: float) -> float:
        return cost - max(self._goal.run.tolerance(cost) - self._goal.noise, 2 * self._goal.noise)

    def _region(self) -> Array:
        """The variables nearest to a random one, over edges of random lengths."""
        from scipy.sparse.csgraph import dijkstra

        count, rng = self._graph.variable_count, self._rng
        if self._meetings is None:
            return rng.permutation(count)[: int(self._size)]
        self._meetings.data = rng.exponential(size=self._meetings.nnz)
        return dijkstra(self._meetings, indices=rng.integers(count)).argsort()[: int(self._size)]

    def _best(self, labels: Ints, region: Array, moved: int, cutoff: float) -> Ints:
        """The best change found within the cutoff, in which the region's first ``moved`` variables move."""
        search, nodes = self._search, self._graph.nodes
        alive: Mask = np.bincount(region, minlength=len(labels)).astype(np.bool_)[nodes.owner]
        alive[labels] = True
        alive[labels[region[:moved]]] = False
        search.confine(alive, labels)
        until = search.work + EFFORT
        while (found := search.advance(cutoff, int(until - search.work))) is not None:
            labels, cutoff = found, min(cutoff, self._below(self._graph.cost(found)))
            self._goal.offer(labels)
        return labels
