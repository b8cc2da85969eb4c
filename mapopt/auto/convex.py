"""A convex quadratic cost goes to its prover before presolve, which would take its quantities apart."""

from mapopt.auto.schedule import MOST_SLICE
from mapopt.auto.team import Team
from mapopt.goal import Goal
from mapopt.search.convex import convex_prover


def solve_convex(goal: Goal) -> bool:
    """Work on the goal until it is finished, if its graph has such a cost. Returns whether it has."""
    prover = convex_prover(goal.graph, goal.run.rng)
    if prover is None:
        return False
    if goal.labels is not None:
        prover.suggest(goal.labels)
    team = Team(goal, prover)
    while team.members and not goal.finished():
        team.advance(MOST_SLICE)
    return True
