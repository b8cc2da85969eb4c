"""Branch and cut for a graph that is a network with a few side rows, before presolve hides that."""

from mapopt.arrays import ints
from mapopt.auto.reducing import solving
from mapopt.auto.schedule import MILLISECOND, Schedule
from mapopt.cutting.networks import find_network
from mapopt.goal import Goal
from mapopt.jit import load_module

LEAST_VARIABLES = 50  # with fewer, the other strategies are done before HiGHS has loaded
HEAD_START = 100 * MILLISECOND  # of branching, before the general strategies join in
GENERAL_SHARE = 0.5


def solve_network(goal: Goal) -> bool:
    """Returns whether the goal is a network. Without side rows, the root is all that it takes."""
    if goal.graph.variable_count < LEAST_VARIABLES or not (network := find_network(goal.graph)):
        return False
    goal.offer(ints(goal.graph.nodes.start[:-1]))  # no edge at all, in case time runs out at once
    tree = load_module("mapopt.cutting.tree").BranchAndCut(goal, network)
    tree.root()
    if not goal.finished():
        schedule = Schedule(goal)
        schedule.add(tree.steps())
        schedule.add(solving(goal), HEAD_START, GENERAL_SHARE)
        for _ in schedule.run():
            pass
    return True
