"""Repair and local search on any graph, by the walker that suits its structure."""

import math
from functools import cached_property

import numpy as np

from mapopt.arrays import Floats, Ints, ints
from mapopt.factors.graph import Graph
from mapopt.primal.elite import Elite
from mapopt.primal.general import GeneralWalker
from mapopt.primal.walker import CALL_WORK, Schedule, Walker

LEAST_POLISH = 50  # work for each entry of the graph, without which a polish would seldom end feasible


class LocalSearch:
    """Finds good solutions, and proves nothing. ``work`` is in counted steps of about a nanosecond."""

    def __init__(self, graph: Graph, rng: np.random.Generator) -> None:
        self._graph, self._rng, self._elite = graph, rng, Elite(graph)
        self._belief: Floats | None = None
        self._multipliers: Floats | None = None
        self._episode: Schedule | None = None
        self._checked = math.inf  # the explorer's own figure for the last solution taken from it

    @property
    def elite(self) -> list[Ints]:
        """A few good, distinct and feasible solutions, best first."""
        return list(self._elite.solutions)

    def guide(self, belief: Floats, multipliers: Floats) -> None:
        """Take hints from the dual: a reduced cost for each label, and a multiplier for each row."""
        self._belief = belief[: len(self._graph.nodes.cost)].copy()
        self._multipliers = multipliers.copy() if len(multipliers) >= len(self._graph.rows.lower) else None

    def suggest(self, labels: Ints) -> None:
        """Take a good solution that was found elsewhere."""
        self._elite.add(ints(labels))

    def polish(self, labels: Ints, work: float) -> Ints | None:
        """Repair any labels and descend to a local optimum. None if no feasible solution was reached.

        It stops early when the work runs out, but always has enough for a few passes over the graph.
        """
        if self._hopeless:
            return None
        walker = self._ready(self._polisher, max(work, self._least_polish))
        next(walker.polish(ints(labels)), None)
        best = walker.best()
        return best if best is not None and self._elite.add(best) < math.inf else None

    def advance(self, work: float) -> Ints | None:
        """Search on. Returns the best solution if this call improved on all that were known."""
        if self._hopeless:
            return None
        walker, cost = self._ready(self._explorer, work), self._elite.cost
        while walker.work < walker.until:
            if self._episode is None:
                self._episode, self._checked = walker.explore(self._elite), math.inf
            if next(self._episode, True):
                self._episode = None
            if walker.now["best"] != self._checked and (best := walker.best()) is not None:
                self._checked = walker.now["best"]
                self._elite.add(best)
                walker.charge(2 * CALL_WORK + self._size)
        return self._elite.solutions[0].copy() if self._elite.cost < cost else None

    def _ready(self, walker: Walker, work: float) -> Walker:
        walker.belief, walker.multipliers = self._belief, self._multipliers
        walker.until = walker.work + int(min(work, 1e18))
        return walker

    @cached_property
    def _size(self) -> int:
        return self._graph.size

    @property
    def _least_polish(self) -> int:
        return LEAST_POLISH * self._size + 10 * CALL_WORK

    @cached_property
    def _hopeless(self) -> bool:
        return self._graph.constant == math.inf or self._graph.nodes.minima().max(initial=0) == math.inf

    @cached_property
    def _polisher(self) -> Walker:
        return GeneralWalker(self._graph, self._rng)

    @cached_property
    def _explorer(self) -> Walker:
        return self._polisher.twin()
