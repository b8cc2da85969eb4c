"""``auto``: an exact, anytime solver. It presolves, splits, and then lets strategies take turns."""

from mapopt.auto.bounding import LARGE
from mapopt.auto.reducing import solving
from mapopt.dual.ascent import Ascent
from mapopt.goal import Goal


def auto(goal: Goal) -> None:
    goal.run.rounds_bound = True
    if goal.graph.size > LARGE:  # presolve can take a while, and a time limit should find a bound
        Ascent(goal).harden(most=1)
    for _ in solving(goal):
        pass
