"""Rule out labels that cannot be in a better solution: by their reduced costs, and by probing."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mapopt.dual.ascent import BATCH, Ascent
from mapopt.dual.state import Dual
from mapopt.factors.restriction import restrict
from mapopt.goal import Goal

WORTH_A_LOOK = 0.8  # compact the graph on trial when the labels in doubt have fallen to this part
WORTH_A_RESTART = 0.5  # and start afresh if its size has fallen to this part
RESTART = 2_000_000, 50, 10  # its work: fixed, for each entry of the graph, and in sweeps
HARD_COST, HARD_GAIN = 0.4, 0.8  # of a smoothed sweep; and the part of the gap that a batch may leave
PROBE_SWEEPS = 6
UNLIKELY = 0.02  # a label that is less likely than this is left to its reduced cost


class Fixing:
    def __init__(self, ascent: Ascent) -> None:
        self.ascent, graph = ascent, ascent.goal.graph
        self._doubts, self._size = len(graph.nodes.cost) - graph.variable_count, graph.size
        self._restart_work = RESTART[0] + RESTART[1] * self._size + RESTART[2] * ascent.dual.work

    def fix(self, spent: float = math.inf) -> Goal | None:
        """Kill what the reduced costs rule out. Returns a compacted goal, if that is much smaller.

        Starting afresh is not free, so it waits until ``spent`` work has not been enough.
        """
        ascent, goal = self.ascent, self.ascent.goal
        if ascent.finished():
            return None
        if ((dead := ascent.ruled_out(goal.cutoff)) & ascent.dual.alive).any():
            ascent.dual.kill(dead)
            ascent.measure()
        alive = ascent.dual.alive[: len(goal.graph.nodes.cost)]
        doubts = int(alive.sum()) - goal.graph.variable_count
        if doubts > WORTH_A_LOOK * self._doubts or spent < self._restart_work or ascent.finished():
            return None
        self._doubts, smaller = doubts, restrict(goal.graph, alive)
        return goal.reduced(smaller.reduction) if smaller.graph.size <= WORTH_A_RESTART * self._size else None

    def head_start(self, decode: Callable[[Dual], None]) -> Iterator[float | Goal]:
        """Hard sweeps over pairs cost a fraction of smoothed ones, so they go first while they gain.

        Yields their work, and any smaller goal.
        """
        ascent, goal, gap = self.ascent, self.ascent.goal, math.inf
        while goal.graph.pairs and not (goal.graph.tables or goal.graph.rows or ascent.finished()):
            before = ascent.work
            ascent.harden(most=BATCH)
            decode(ascent.dual)
            yield (ascent.work - before) * HARD_COST
            yield self.fix() or 0.0
            if not goal.cost - ascent.best < HARD_GAIN * gap:
                break
            gap = goal.cost - ascent.best

    def probe(self, most: int) -> None:
        """Try each of some fractional labels with a few sweeps, and kill those that pass the cutoff.

        Gives up early where that fails. A binary's twin is a label too, so probing also fixes labels.
        """
        ascent, dual = self.ascent, self.ascent.dual
        nodes = ascent.goal.graph.nodes
        marginal = dual.marginals(ascent.temperature)[: len(nodes.cost)]
        candidates = np.flatnonzero((marginal > UNLIKELY) & (marginal < 1 - UNLIKELY))
        for label in candidates[np.argsort(marginal[candidates], kind="stable")].tolist():
            if most <= 0 or ascent.finished():
                break
            state, variable = dual.vector.copy(), nodes.owner[label]
            dual.kill(np.setdiff1d(np.arange(*nodes.start[variable : variable + 2]), label))
            dual.sweep(PROBE_SWEEPS, ascent.temperature)
            failed = dual.evaluate()[0] > ascent.goal.cutoff
            dual.restore(state)
            ascent.work += (PROBE_SWEEPS + 2) * dual.work + 100_000
            most += 1 if failed else -1
            if failed:
                dual.kill(np.array([label]))
        ascent.sweep(PROBE_SWEEPS, ascent.temperature)
