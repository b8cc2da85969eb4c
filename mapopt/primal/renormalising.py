"""Search a cut problem by annealing and genetic renormalisation (Houdayer and Martin 1999).

Nodes that keep their relative sides in several good solutions are tied into clusters. Annealing the
clusters moves whole domains at once, and its results are recombined in turn, on ever smaller graphs.
"""

import math
from collections.abc import Generator, Iterator

import numpy as np

from mapopt.arrays import Mask
from mapopt.factors.spins import Spins
from mapopt.primal.replicas import anneal

FIRST_SWEEPS = 20  # recombination makes up for short anneals
GROWTH = 1.3  # of the sweeps, after a round that found nothing better
SHRINK = 0.7  # a level has at most this part of the nodes of the one above
KEPT = 5  # solutions from round to round
LEVEL_WORK, EDGE_WORK = 200_000, 150  # of recombining


class Renormalising:
    """``best`` has a column for each of a few good solutions, best first."""

    def __init__(self, spins: Spins, rng: np.random.Generator) -> None:
        self._spins, self._rng = spins, rng
        self.best = np.zeros((spins.count, 0), np.bool_)
        self.cost = math.inf
        self._suggested: list[Mask] = []

    def suggest(self, sides: Mask) -> None:
        """Take a solution from elsewhere into the next recombination."""
        self._suggested = [*self._suggested[-1:], sides]

    def steps(self) -> Iterator[float]:
        """Search without end, with ever longer anneals. Yields the work done."""
        sweeps = float(FIRST_SWEEPS)
        while True:
            found = yield from self._improve(self._spins, self.best[:, :0], int(sweeps))
            known, self._suggested = np.column_stack([self.best, found[:, :1], *self._suggested]), []
            self.best = (yield from self._recombine(self._spins, known, int(sweeps)))[:, :KEPT]
            cost = float(self._spins.cost(self.best[:, 0]))
            self.cost, sweeps = cost, sweeps * (1 if cost < self.cost else GROWTH)

    def _improve(self, spins: Spins, known: Mask, sweeps: int) -> Generator[float, None, Mask]:
        if not len(spins.weight):
            return known
        annealed = yield from anneal(spins, sweeps, self._rng)
        return (yield from self._recombine(spins, np.column_stack([known, annealed]), sweeps))

    def _recombine(self, spins: Spins, known: Mask, sweeps: int) -> Generator[float, None, Mask]:
        """The distinct solutions, best first, and before them any better one that their clusters give."""
        cut = spins.cut(known).T
        ranked = np.argsort(spins.cost(known), kind="stable")
        order = list({cut[place].tobytes(): place for place in ranked}.values())
        known, cut = known[:, order], cut[order]
        yield LEVEL_WORK + EDGE_WORK * len(spins.weight)
        agreed = np.logical_and.accumulate(cut == cut[0])
        for parents in range(len(cut), 1, -1):
            ties = spins.tie(np.flatnonzero(agreed[parents - 1]), cut[0])
            if ties.size <= SHRINK * spins.count:
                smaller = spins.contracted(ties)
                found = yield from self._improve(smaller, ties.project(known[:, :parents]), sweeps)
                child = ties.expand(found[:, 0])
                if spins.cost(child) < spins.cost(known[:, 0]):
                    return np.column_stack([child, known])
                break
        return known
