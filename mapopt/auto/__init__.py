"""``auto``: an exact, anytime solver. It presolves, splits, and then lets strategies take turns."""

from mapopt.auto.reducing import solving
from mapopt.goal import Goal


def auto(goal: Goal) -> None:
    goal.run.rounds_bound = True
    for _ in solving(goal):
        pass
