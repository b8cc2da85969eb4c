"""The strategies for a graph of products alone: annealing, and branch and cut on its cycles."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from mapopt.arrays import Mask, sums
from mapopt.auto.schedule import MOST_SLICE, Schedule, Steps
from mapopt.factors.spins import Spins, Ties
from mapopt.primal.renormalising import Renormalising
from mapopt.tighten.cycle_dual import CycleDual

ROOT_BLUR, NODE_BLUR = 0.05, 0.5  # a node branches once smoothing hides only this part of its gap
REHEAT = 2.0  # after branching
LEAST_ROUNDS = 2
ROUND_EVERY = 3  # rounds between roundings
WORTH_A_RESTART = 0.5  # of the nodes
OFFER_WORK = 100_000, 100  # fixed, and for each edge


class SpinStrategies:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.goal = schedule, schedule.goal
        self.spins, run = Spins.of(self.goal.graph), self.goal.run
        self._searches = [Renormalising(self.spins, rng) for rng in run.rng.spawn(run.threads)]
        self._offer_work = OFFER_WORK[0] + OFFER_WORK[1] * len(self.spins.weight)

    def annealing(self) -> Iterator[float]:
        """Long turns use all threads, whose searches pass their improvements to the first."""
        searches, goal = self._searches, self.goal
        steps = [search.steps() for search in searches]
        while True:
            work = self.schedule.slice
            calls = [partial(_advance, each, work) for each in steps[: None if work == MOST_SLICE else 1]]
            spent = goal.run.together(calls)[0]
            for search in searches:
                if search.cost < goal.own_cost - goal.noise:
                    self._offer(search.best[:, 0])
            yield spent

    def _offer(self, sides: Mask) -> None:
        self.goal.offer(Spins.labels(sides))
        self._searches[0].suggest(sides)

    def cutting(self) -> Steps:
        """Depth-first branch and cut. It starts afresh instead if the root ties most nodes together."""
        goal, spins = self.goal, self.spins
        stack, root = [(-math.inf, CycleDual(spins, goal.run.rng))], True
        while stack:
            bound, dual = stack.pop()
            others = min((bound for bound, _ in stack), default=math.inf)
            for work in (
                self._tightening(dual, ROOT_BLUR if root else NODE_BLUR) if bound <= goal.cutoff else ()
            ):
                bound = max(bound, dual.bound)
                goal.raise_bound(min(bound, others) - goal.noise)
                yield work
            if bound > goal.cutoff:
                continue
            ties = dual.pin(goal.cutoff + goal.noise)
            if dual.bound == math.inf:
                continue
            if root and ties.size <= WORTH_A_RESTART * spins.count:
                yield goal.reduced(spins.reduction(ties))
            if dual.pinned.all():
                self._offer(ties.flipped)
                continue
            edge, root = _branching_edge(dual, ties), False
            dual.heat(REHEAT)
            likely = bool(dual.reduced[edge] < 0)
            stack += [(bound, dual.branch(edge, cut)) for cut in (not likely, likely)]
        goal.exhaust()

    def _tightening(self, dual: CycleDual, of_gap: float) -> Iterator[float]:
        goal = self.goal
        while dual.bound <= goal.cutoff:
            yield from dual.round()
            gap = goal.cutoff - dual.bound
            settled = dual.rounds >= LEAST_ROUNDS and dual.blur <= of_gap * gap + goal.noise
            if dual.rounds % ROUND_EVERY == 0 or settled or gap == math.inf:
                if self.spins.cost(sides := dual.rounded()) < goal.own_cost:
                    self._offer(sides)
                yield self._offer_work
            if settled and gap < math.inf:
                return
            dual.pin(goal.cutoff + goal.noise)


def _advance(steps: Iterator[float], work: float) -> float:
    spent = 0.0
    while spent < work:
        spent += next(steps)
    return spent


def _branching_edge(dual: CycleDual, ties: Ties) -> int:
    """An edge in doubt, between two clusters that have much weight in doubt around them."""
    spins, doubts = dual.spins, dual.doubts()
    one, other, stake = ties.cluster[spins.first], ties.cluster[spins.second], np.abs(spins.weight) * doubts
    load = sums(one, stake, ties.size) + sums(other, stake, ties.size)
    return int(np.where(dual.pinned, -1.0, doubts * np.sqrt(load[one] * load[other])).argmax())
