"""How each method solves a model that has lazy constraints."""

from collections.abc import Callable

from mapopt.cutting.rounds import in_rounds
from mapopt.goal import Goal


def solve_lazily(goal: Goal, name: str, method: Callable[[Goal], None]) -> None:
    in_rounds(goal.run, method)
