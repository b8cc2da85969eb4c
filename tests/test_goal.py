import numpy as np

from mapopt import Model
from mapopt.factors.restriction import restrict
from mapopt.goal import Goal
from mapopt.run import Run


def test_a_goal_reduced_from_an_aiming_one_still_wants_the_next_whole_cost():
    model = Model()
    x = model.add_variables([4])
    model.add_factors(x.index, [[8, 9, 20, 10**6]])
    goal = Goal.of(Run(model))
    goal.offer(np.array([2], np.int32))
    aiming = goal.aiming(8.5)
    core = aiming.reduced(restrict(goal.graph, np.array([True, True, False, False])).reduction)
    assert core.noise < aiming.noise / 2
    assert 8 <= core.cutoff < 9
