"""Branch and cut for a graph that is a network with a few side rows, before presolve hides that."""

from mapopt.auto.reducing import solving
from mapopt.auto.schedule import MILLISECOND, Schedule
from mapopt.cutting.networks import find_network
from mapopt.goal import Goal
from mapopt.jit import load_module

LEAST_VARIABLES = 50  # with fewer, the other strategies are done before HiGHS has loaded
HEAD_START = 100 * MILLISECOND, 3000  # fixed, and for each entry; without side rows the root is enough
GENERAL_SHARE = 0.5


def solve_network(goal: Goal) -> bool:
    """Returns whether the goal is a network. Side rows can make it a hard program, so the others join in."""
    if goal.graph.variable_count < LEAST_VARIABLES or not (network := find_network(goal.graph)):
        return False
    schedule = Schedule(goal)
    schedule.add(load_module("mapopt.cutting.tree").BranchAndCut(goal, network).steps())
    schedule.add(solving(goal), HEAD_START[0] + HEAD_START[1] * goal.graph.size, GENERAL_SHARE)
    for _ in schedule.run():
        pass
    return True
