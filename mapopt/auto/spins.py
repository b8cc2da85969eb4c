"""The strategies for a graph of products alone: annealing, and branch and cut on two relaxations.

Cycles suit sparse graphs, and the semidefinite relaxation small dense ones. Both are tried, and the one
with the better bound gets most of the work.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from mapopt.arrays import Mask
from mapopt.auto.schedule import MILLISECOND, MOST_SLICE, Schedule, Steps
from mapopt.factors.restriction import restrict
from mapopt.factors.spins import Spins
from mapopt.primal.renormalising import Renormalising
from mapopt.search.presolve import roof
from mapopt.tighten.cycle_dual import CycleDual
from mapopt.tighten.semidefinite import Semidefinite, step_work

WORTH_A_RESTART = 0.5  # of the nodes
HOPELESS = 50  # open branches; such a tree will never end, and each of them takes memory
TRAILING = 0.15  # the share of the tree with the worse bound
MOST_SEMIDEFINITE = 512  # nodes; one eigendecomposition then takes tens of milliseconds
HEAD_START = 30 * MILLISECOND, 20  # of the likelier relaxation: fixed, and in semidefinite steps
FIRST_LOOK = 5 * MILLISECOND  # which ends most searches of tiny graphs
DENSE = 8  # edges for each node
FLOW_WORK = 30  # for the number of edges to the power 1.5; twice what a grid takes
FLOW_PATIENCE = 40  # the others first get this many times less, to find a solution
ROUNDING_WORK = 100_000, 60  # fixed, and for each edge


class Relaxation(Protocol):
    """A node of a search. ``bound`` holds for its solutions within the cutoff."""

    bound: float

    def round(self, cutoff: float) -> Iterator[float]:
        """Tighten a little, and yield the work in pieces."""

    def settled(self, cutoff: float) -> bool:
        """Whether branching promises more than another round."""

    def rounded(self) -> Mask: ...

    def children(self, cutoff: float) -> Sequence[Relaxation]:
        """The last is searched first. With none, no solution but the rounded one is left."""


class SpinStrategies:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.goal = schedule, schedule.goal
        self.spins, run = Spins.of(self.goal.graph), self.goal.run
        self._searches = [Renormalising(self.spins, rng) for rng in run.rng.spawn(run.threads)]
        self._bounds: dict[type, float] = {}  # of each tree that is still at work

    def annealing(self) -> Iterator[float]:
        """Long turns use all threads, whose searches pass their improvements to the first."""
        goal, steps = self.goal, [search.steps() for search in self._searches]
        while True:
            work = self.schedule.slice
            calls = [partial(_advance, each, work) for each in steps[: None if work == MOST_SLICE else 1]]
            spent = goal.run.together(calls)[0]
            for search in self._searches:
                if search.cost < goal.own_cost - goal.noise:
                    self._offer(search.best[:, 0])
            yield spent

    def cutting(self) -> Steps:
        """Search on cycles, or start afresh if the root ties most of the nodes together."""
        goal, spins = self.goal, self.spins
        if spins.count <= MOST_SEMIDEFINITE:
            head_start = HEAD_START[0] + HEAD_START[1] * step_work(spins.count)
            self.schedule.add(self.semidefinite(), FIRST_LOOK if (dense := _dense(spins)) else head_start)
            self.schedule.current.due += head_start * dense
            yield 0.0
        root = CycleDual(spins, goal.run.rng)
        yield from self._tightening(root, math.inf)
        ties = root.pin(goal.cutoff)
        if root.bound <= goal.cutoff and ties.size <= WORTH_A_RESTART * spins.count:
            yield goal.reduced(spins.reduction(ties))
        yield from self._searching(root)

    def flowing(self) -> Steps:
        """Roof duality on a graph too large for presolve, if the flow is likely to end in time."""
        goal, edges = self.goal, len(self.spins.weight)
        yield (work := FLOW_WORK * edges**1.5) / FLOW_PATIENCE
        if edges > roof.MOST_EDGES and work < 1000 * MILLISECOND * goal.run.remaining():
            dead = roof.ruled_out(self.spins)
            if dead.sum() >= (1 - WORTH_A_RESTART) * self.spins.count:
                yield goal.reduced(restrict(goal.graph, ~dead).reduction)

    def semidefinite(self) -> Steps:
        yield from self._searching(Semidefinite(self.spins, self.goal.run.rng))

    def _searching(self, root: Relaxation) -> Iterator[float]:
        """Depth first."""
        goal, stack = self.goal, [root]
        while 0 < len(stack) < HOPELESS:
            node = stack.pop()
            yield from self._tightening(node, min((other.bound for other in stack), default=math.inf))
            if node.bound <= goal.cutoff:
                stack += (children := node.children(goal.cutoff))
                if not children:
                    self._offer(node.rounded())
        self._bounds.pop(type(root), None)
        if not stack:
            goal.exhaust()

    def _tightening(self, node: Relaxation, elsewhere: float) -> Iterator[float]:
        """``elsewhere`` bounds the rest of the tree."""
        goal, strategy, bounds = self.goal, self.schedule.current, self._bounds
        while node.bound <= goal.cutoff and not node.settled(goal.cutoff):
            yield from node.round(goal.cutoff)
            if self.spins.cost(sides := node.rounded()) < goal.own_cost - goal.noise:
                self._offer(sides)
            bound = bounds[type(node)] = min(node.bound, elsewhere)
            goal.raise_bound(bound - goal.noise)
            strategy.share = 1.0 if bound == max(bounds.values()) else TRAILING
            yield ROUNDING_WORK[0] + ROUNDING_WORK[1] * len(self.spins.weight)

    def _offer(self, sides: Mask) -> None:
        self.goal.offer(Spins.labels(sides))
        self._searches[0].suggest(sides)


def _dense(spins: Spins) -> bool:
    """Light edges count for less."""
    weight = np.abs(spins.weight) / np.abs(spins.weight).max()
    return bool(weight.sum() ** 2 / (weight**2).sum() > DENSE * spins.count)


def _advance(steps: Iterator[float], work: float) -> float:
    spent = 0.0
    while spent < work:
        spent += next(steps)
    return spent
