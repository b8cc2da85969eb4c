import pytest

import mapopt
from mapopt import problems
from mapopt.auto.schedule import Schedule
from mapopt.auto.spins import SpinStrategies
from mapopt.factors.spins import Spins
from mapopt.goal import Goal
from mapopt.run import Run
from tests.models import check_result, seeds
from tests.spin_glasses import all_sides, spin_model


def alone(goal, strategy):
    schedule = Schedule(goal)
    schedule.add(getattr(SpinStrategies(schedule), strategy)())
    return schedule.run()


def cut_and_branch(goal):
    while goal and goal.graph.products and not goal.solved:
        steps = alone(goal, "cutting")
        try:
            while True:
                next(steps)
        except StopIteration as stop:
            goal = stop.value
    if goal and not goal.solved:
        goal.offer(goal.graph.nodes.cheapest())
        goal.exhaust()


@pytest.mark.parametrize("seed", seeds(36))
def test_branch_and_cut_alone_agrees_with_brute_force(seed):
    scale = [1.0, 1.0, 1e-9, 1e12][seed % 4]
    model = spin_model(seed, count=13, density=[0.3, 1.0][seed // 4 % 2], scale=scale)
    goal = Goal.of(run := Run(model, seed=seed))
    spins = Spins.of(goal.graph)
    best = spins.cost(all_sides(spins.count)).min()
    cut_and_branch(goal)
    result = run.result("auto")
    check_result(model, result, best, scale)
    assert result.status == "optimal"


def test_branching_closes_the_gap_that_cycles_leave_on_a_complete_graph():
    run = Run(problems.random_max_cut(9, density=1.0))
    cut_and_branch(Goal.of(run))
    assert (run.result("auto").objective, run.result("auto").status) == (4 * 5, "optimal")


@pytest.mark.parametrize("threads", [1, 2])
def test_annealing_alone_finds_the_proved_ground_state_of_a_torus(threads):
    model = problems.spin_glass(16, gaussian=True)
    proved, run = mapopt.solve(model, threads=1), Run(model, threads=threads)
    work = 0
    for spent in alone(Goal.of(run), "annealing"):
        if (work := work + spent) > 1.5e8:
            break
    assert proved.status == "optimal"
    assert run.result("auto").objective == pytest.approx(proved.objective)


@pytest.mark.parametrize("seed", seeds(3))
def test_it_agrees_with_highs(seed):
    model = problems.random_qubo(30, density=0.2, seed=seed)
    ours, theirs = (mapopt.solve(model, method, threads=1) for method in ("auto", "highs"))
    assert (ours.status, ours.objective) == ("optimal", theirs.objective)
