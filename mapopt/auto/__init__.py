"""``auto``: an exact, anytime solver. It presolves, splits, and then lets strategies take turns."""

from mapopt.auto.convex import solve_convex
from mapopt.auto.reducing import solving
from mapopt.auto.sweeping import suits_sweeping, sweep_first
from mapopt.dual.ascent import Ascent
from mapopt.goal import Goal
from mapopt.primal.incumbents import Incumbents

HUGE = 10_000_000  # entries; presolve then takes seconds, and a time limit should still find an answer


def auto(goal: Goal) -> None:
    goal.run.rounds_bound = True
    if solve_convex(goal):
        return
    if suits_sweeping(goal.graph):
        goal = sweep_first(goal)
        if goal.finished():
            return
    elif goal.graph.size > HUGE:
        _first_answer(goal)
    for _ in solving(goal):
        pass


def _first_answer(goal: Goal) -> None:
    ascent = Ascent(goal)
    ascent.harden(most=1)
    Incumbents(goal).decode(ascent.dual)
