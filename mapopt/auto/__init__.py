"""``auto``: an exact, anytime solver. It presolves, splits, and then lets strategies take turns."""

import numpy as np

from mapopt.arrays import lengths, reduce_lists
from mapopt.auto.convex import solve_convex
from mapopt.auto.networks import solve_network
from mapopt.auto.reducing import solving
from mapopt.auto.sweeping import suits_sweeping, sweep_first
from mapopt.dual.ascent import Ascent
from mapopt.factors.graph import Reduction
from mapopt.factors.nodes import NONE
from mapopt.goal import Goal
from mapopt.primal.incumbents import Incumbents

HUGE = 10_000_000  # entries; presolve then takes seconds, and a time limit should still find an answer


def auto(goal: Goal) -> None:
    goal.run.rounds_bound = True
    if solve_convex(goal) or solve_network(goal):
        return
    goal = _with_fixes_applied(goal)
    if goal.solved:
        return
    if suits_sweeping(goal.graph):
        goal = sweep_first(goal)
        if goal.finished():
            return
    elif goal.graph.size > HUGE:
        _first_answer(goal)
    for _ in solving(goal):
        pass


def _with_fixes_applied(goal: Goal) -> Goal:
    """A row of one label only rules out labels. As a row, it would hide the structure of the rest."""
    graph, rows = goal.graph, goal.graph.rows
    if not rows:
        return goal
    single = (lengths(rows.start) == 1) & (reduce_lists(np.maximum, rows.partner, rows.start, NONE) == NONE)
    if not single.any():
        return goal
    alive = graph.propagate(np.ones(len(graph.nodes.cost), np.bool_))
    fixed = graph._replace(rows=rows.select(~single)).with_costs(np.where(alive, graph.nodes.cost, np.inf))
    if fixed.nodes.minima().max() == np.inf:
        fixed = fixed._replace(constant=np.inf)
    return goal.reduced(Reduction(fixed, lambda labels: labels))


def _first_answer(goal: Goal) -> None:
    ascent = Ascent(goal)
    ascent.harden(most=1)
    Incumbents(goal).decode(ascent.dual)
