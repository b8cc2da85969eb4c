"""Branch and bound on the convex relaxation, taking turns with small trees around the best solution.

It first decides which groups are in use at all, the largest first, and then splits ranges of values.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, ints
from mapopt.factors.graph import Graph
from mapopt.search.convex.form import Form, convex_form
from mapopt.search.convex.relaxation import CALL_WORK, Mixture
from mapopt.search.frontier import Frontier, FrontierProver

SWEEPS = 20, 200  # the fewest and the most in a round
ROUND_WORK = 300_000  # about as much as the Python around it
ROUNDS, ROOT_ROUNDS = 8, 40
HOPE = 4  # go on while so many rounds like the last would close the gap
DOUBT = 1e-3  # a smaller mass is taken for none
NEAR_SHARE = 0.35  # of the work, for trees around the best solution
NEAR_NODES = 120  # in each
RELEASED = 1, 4  # the range of the number of groups that such a tree may stop using


class Node(NamedTuple):
    bound: float
    live: Ints
    mass: Floats
    multiplier: Floats


class ConvexProver(FrontierProver[Node]):
    improving_share = NEAR_SHARE

    def __init__(self, graph: Graph, form: Form, rng: np.random.Generator) -> None:
        self._form, live = form, ints(np.arange(len(form.labels.cost)))
        self._best: Ints | None = None  # a label of the form for each group
        self._first = self._root = Node(-math.inf, live, np.zeros(len(live)), np.zeros(len(form.lower)))
        super().__init__(graph, self._root, rng)

    def _can_improve(self) -> bool:
        return self._best is not None

    def suggest(self, labels: Ints) -> None:
        """Hear of a solution from elsewhere, around which to search."""
        form = self._form
        pattern = np.bincount(form.group, (labels & 1) << form.digit)
        self._best = ints(np.flatnonzero(form.labels.pattern == pattern[form.labels.group]))

    def _searching(self) -> Iterator[float]:
        return self._exploring(self._frontier, math.inf)

    def _exploring(self, frontier: Frontier[Node], nodes: float) -> Iterator[float]:
        while (node := frontier.current) and (nodes := nodes - 1) >= 0:
            mixture = Mixture(self._form, node.live, node.mass, node.multiplier)
            bound = node.bound
            for reached in self._rounds(mixture, ROOT_ROUNDS if node is self._first else ROUNDS, bound):
                bound, work, mixture.work = max(bound, reached), mixture.work, 0.0
                yield work + CALL_WORK
            if bound <= self._cutoff:
                worked = Node(bound, mixture.live, mixture.mass, mixture.multiplier)
                self._root = worked if node is self._first else self._root
                self._branch(frontier, worked, mixture)
            else:
                frontier.close()

    def _rounds(self, mixture: Mixture, most: int, bound: float) -> Iterator[float]:
        """Yield a bound after each round of descent and label fixing; an infinite one if nothing is left."""
        if bound > self._cutoff or not mixture.keep(np.ones(len(mixture.live), np.bool_)):
            yield math.inf
            return
        reached = -math.inf
        for _ in range(most):
            mixture.descend(int(np.clip(ROUND_WORK / mixture.sweep_work, *SWEEPS)))
            before, (reached, reduced) = reached, mixture.bound()
            kept = reduced <= self._cutoff - reached
            if not (kept.all() or mixture.keep(kept)):
                yield math.inf
                return
            yield reached
            if most == ROUNDS and HOPE * abs(reached - before) < self._cutoff - reached:
                return

    def _branch(self, frontier: Frontier[Node], node: Node, mixture: Mixture) -> None:
        group, value, mass, first = (
            mixture.labels.group,
            mixture.labels.value,
            mixture.mass,
            mixture.start[:-1],
        )
        means, free = mixture.means, np.diff(mixture.start) > 1
        distance = np.abs(value - means[group])
        nearest = np.lexsort((distance, group))[first]
        self._offer(mixture.live[nearest])
        if not free.any():
            frontier.close()
            return
        curvature, unused = self._form.matrix.diagonal(), mixture.labels.pattern[first] == 0
        gates = unused & (mass[first] > DOUBT) & (mass[first] < 1 - DOUBT)
        if gates.any():
            index = np.where(gates, means**2, -1).argmax()
            split, upwards = first[index] + 1, True
        else:
            index = np.where(free, curvature * mixture.each(np.add, mass * distance**2), -1).argmax()
            split = nearest[index] + (value[nearest[index]] <= means[index])
            split = np.clip(split, first[index] + 1, mixture.start[index + 1] - 1)
            upwards = nearest[index] >= split
        above = np.arange(len(mass)) >= split
        frontier.branch(
            *(_within(node, (group != index) | (above == side)) for side in (upwards, not upwards))
        )

    def _offer(self, chosen: Ints) -> None:
        """The form's own sums pass over most guesses, since the graph's take far longer."""
        form, labels = self._form, self._form.labels.take(chosen)
        use = labels.weight.sum(axis=0)
        if ((form.lower <= use) & (use <= form.upper)).all():
            estimate = form.constant + labels.cost.sum() + labels.value @ form.matrix @ labels.value
            if estimate - 2 * form.error <= min(self._cutoff, self._cost):
                solution = form.solution(labels.pattern)
                if self._improves(solution, self._graph.cost(solution)):
                    self._best = chosen

    def _improving(self) -> Iterator[float]:
        """Keep all but a few of the best solution's groups in use, and search the rest for a while."""
        while self._best is not None:
            labels, root, rng = self._form.labels, self._root, self._rng
            used = rng.permutation(np.flatnonzero(labels.pattern[self._best]))
            kept = np.isin(labels.group[root.live], used[rng.integers(*RELEASED) :])
            near = _within(root, ~kept | (labels.pattern[root.live] != 0))
            yield from self._exploring(Frontier(near), NEAR_NODES)


def _within(node: Node, kept: Mask) -> Node:
    return node._replace(live=node.live[kept], mass=node.mass[kept])


def convex_prover(graph: Graph, rng: np.random.Generator | None = None) -> ConvexProver | None:
    """The prover for a dense convex cost of binaries under linear rows. ``rng`` draws its neighbourhoods."""
    form = convex_form(graph)
    return ConvexProver(graph, form, rng or np.random.default_rng(0)) if form else None
