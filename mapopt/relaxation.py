"""The methods that never branch: ``mplp``, ``lp`` and ``pursuit``. Each stops when its bound stalls."""

import copy
import math
from collections.abc import Sequence

from mapopt.dual.ascent import BATCH, Ascent
from mapopt.dual.state import Dual
from mapopt.dual.updates import MPLP
from mapopt.factors.covering import covered
from mapopt.goal import Goal
from mapopt.primal.incumbents import Incumbents, without_huge_costs
from mapopt.search.fixing import Fixing
from mapopt.tighten import Score, Separator
from mapopt.tighten.pursuit import Pursuit

PRIMAL_SHARE = 0.25  # of the dual's work, for local search
LAST_SEARCH = 5_000_000, 300  # work for local search at the end: at least, and for each entry of the graph
MOST_SWEEPS = 100_000  # of plain MPLP, whose gains can dwindle for ever


class Relaxer:
    """A dual state for a goal, with the means to raise it, tighten it and decode it."""

    def __init__(
        self,
        goal: Goal,
        dual: Dual | None = None,
        separators: Sequence[Separator] | None = None,
        score: Score | None = None,
    ) -> None:
        self.goal, self.ascent, self.incumbents = goal, Ascent(goal, dual), Incumbents(goal)
        self.pursuit = Pursuit(self.ascent, separators, score)
        self.decode()

    def copy(self, goal: Goal) -> "Relaxer":
        """An independent state that reports to another goal for the same graph."""
        twin = Relaxer(goal, self.ascent.dual.copy())
        twin.ascent.temperature = self.ascent.temperature
        twin.pursuit = copy.copy(self.pursuit)
        twin.pursuit.ascent, twin.pursuit.pool = twin.ascent, self.pursuit.pool.copy(twin.ascent.dual)
        return twin

    def decode(self) -> None:
        """Decode and repair, and let local search catch up with its share of the work."""
        if self.ascent.best < math.inf:
            self.incumbents.decode(self.ascent.dual)
            self.incumbents.walk(PRIMAL_SHARE * self.ascent.work - self.incumbents.work)

    def conclude(self) -> None:
        self.ascent.restore_best()
        self.decode()
        self.incumbents.walk(LAST_SEARCH[0] + LAST_SEARCH[1] * self.goal.graph.size)

    def mplp(self) -> None:
        """Coordinate ascent as published, with a bisection on each multiplier after each sweep."""
        self.ascent.dual.rule, sweeps, stalled = MPLP, BATCH, False
        while not (stalled or self.ascent.finished()) and sweeps < MOST_SWEEPS:
            stalled, sweeps = self.ascent.harden(most=sweeps), 2 * sweeps
            self.decode()
        self.conclude()

    def lp(self) -> None:
        for _ in self.ascent.converging():
            self.decode()
        self.conclude()

    def pursue(self, fixing: bool) -> Goal | None:
        """Tighten until the bound stalls. With ``fixing``, it may return a smaller goal to go on with."""
        fixer = Fixing(self.ascent)
        for step in fixer.head_start(self.incumbents.decode) if fixing else ():
            if isinstance(step, Goal):
                return step
        while not self.ascent.finished() and not self.pursuit.stalled:
            self.pursuit.ascend()
            self.decode()
            if fixing and (smaller := fixer.fix()):
                return smaller
            self.pursuit.tighten()
        self.pursuit.finish()
        self.conclude()
        return None


def mplp(goal: Goal) -> None:
    Relaxer(without_huge_costs(goal)).mplp()


def lp(goal: Goal) -> None:
    Relaxer(without_huge_costs(goal)).lp()


def pursuit(goal: Goal) -> None:
    remaining: Goal | None = without_huge_costs(goal)
    while remaining and not remaining.finished():
        remaining = Relaxer(remaining, Dual(covered(remaining.graph, goal.run.stopped))).pursue(fixing=True)
