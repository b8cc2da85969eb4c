"""Guess the k best solutions, since an exact search is only as quick as its cutoff is low.

In a large model most of them are the best one with a small change, or with a few such changes far apart.
"""

import heapq

import numpy as np

from mapopt.alternatives.pool import Pool
from mapopt.arrays import Floats, Ints, lengths, spans, sums
from mapopt.factors.graph import Graph
from mapopt.goal import Goal
from mapopt.primal.warm import labels_at

NEIGHBOURS = 2, 10  # to try in each order: for each place, and besides
FIRST_PAIRS = 5  # to try for each place, before any search
MOST_PARTNERS = 30  # of one solution; the cheapest changes are in most combinations
COMBINING_SHARE = 0.1
PAIR_WORK = 100_000, 10  # fixed, and for each label


def try_changes(goal: Goal, pool: Pool, best: Ints, changes: Ints, promise: Floats) -> None:
    """Put single labels into the best solution, those first whose ``promise`` is least."""
    order = np.argsort(promise[changes], kind="stable")
    for label in changes[order[: NEIGHBOURS[0] * pool.count + NEIGHBOURS[1]]]:
        if goal.finished():
            break
        labels = best.copy()
        labels[goal.graph.nodes.owner[label]] = label
        goal.offer(labels)


def change_costs(graph: Graph, labels: Ints) -> Floats:
    """What each label would add to a solution's cost, in its nodes, products and tables."""
    nodes, products = graph.nodes, graph.products
    chosen, cost, position = nodes.chosen(labels), nodes.cost.copy(), labels - nodes.start[:-1]
    for own, other in (products.first, products.second), (products.second, products.first):
        cost -= sums(own, products.reward * chosen[other], len(cost))
    for factors in graph.dense_factors():
        arity = lengths(factors.start)
        entry, stride = factors.places(position, nodes.sizes), np.ones(len(arity), np.int64)
        for back in range(1, arity.max() + 1):
            reaching = np.flatnonzero(arity >= back)
            variable = factors.scope[factors.start[reaching + 1] - back]
            size = nodes.sizes[variable]
            label = spans(nodes.start[variable], size)
            moved = (label - labels[variable].repeat(size)) * stride[reaching].repeat(size)
            cost += sums(label, factors.values[entry[reaching].repeat(size) + moved], len(cost))
            stride[reaching] *= size
    return cost - cost[labels][nodes.owner]


class Combining:
    """Makes the changes of two solutions at once, where the sum of their costs would earn a place."""

    def __init__(self, goal: Goal, pool: Pool) -> None:
        self.goal, self.pool, self._best = goal, pool, pool.ranked[0]
        self._work = PAIR_WORK[0] + PAIR_WORK[1] * len(goal.graph.nodes.cost)
        self._tries = 0

    def catch_up(self, work: float) -> None:
        """Pair the pool's newcomers, within a share of the work that the search has done."""
        pool, best = self.pool, self._best
        allowed = FIRST_PAIRS * pool.count + COMBINING_SHARE * work / self._work
        while pool.newcomers and self._tries < allowed and not self.goal.finished():
            fresh = heapq.heappop(pool.newcomers)
            changed = fresh.assignment != best.assignment
            for other in pool.ranked[1 : 1 + MOST_PARTNERS] if changed.any() else []:
                if fresh.cost + other.cost - best.cost >= pool.cost or other.cost > fresh.cost:
                    break
                if (other.assignment == best.assignment)[changed].all():
                    both = np.where(changed, fresh.assignment, other.assignment)
                    self.goal.offer(labels_at(self.goal.graph, both))
                    self._tries += 1
