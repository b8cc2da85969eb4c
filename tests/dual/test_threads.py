import numpy as np
import pytest

import mapopt
from mapopt import problems
from mapopt.dual import threads
from mapopt.dual.state import Dual
from mapopt.dual.threads import Threads
from mapopt.goal import Goal
from mapopt.run import Run


@pytest.fixture(autouse=True)
def _any_size(monkeypatch):
    monkeypatch.setattr(threads, "LEAST_WORK", 0)


def grid(side=24, shuffled=False, budget=False):
    rng, model = np.random.default_rng(0), mapopt.Model()
    x = model.add_variables([6] * side**2)
    cell = (rng.permutation(x.index) if shuffled else x.index).reshape(side, side)
    model.add_factors(x.index, rng.random((len(x), 6)) * 3)
    model.add_factors(np.column_stack([cell[:, 1:].ravel(), cell[:, :-1].ravel()]), 1 - np.eye(6))
    model.add_factors(np.column_stack([cell[:-1].ravel(), cell[1:].ravel()]), rng.random((6, 6)))
    if budget:
        model.add_rows([len(x)], np.ones(len(x)), x.label(0), len(x) // 2, np.inf)
    return model


def team(model, count):
    run = Run(model, threads=count)
    return Threads(Dual(Goal.of(run).graph), run)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("count", [2, 3])
def test_blocks_are_of_like_size_and_never_touch(shuffled, count):
    crew = team(grid(shuffled=shuffled), count)
    block, pairs = np.full(24 * 24, -1), crew.dual.graph.pairs
    for number, dense in enumerate(crew.blocks):
        block[dense.layout.order] = number
    first, second = block[pairs.first], block[pairs.second]
    assert ((first == second) | (first < 0) | (second < 0)).all()
    assert np.bincount(block[block >= 0], minlength=count).min() > 0.8 * len(block) / count


def test_a_complete_graph_is_swept_on_one_thread():
    assert not team(problems.dense_random(12), 3).blocks


@pytest.mark.parametrize("temperature", [0.0, 0.1])
def test_threads_leave_exactly_the_state_of_the_same_blocks_in_turn(temperature):
    together, in_turn = team(grid(60, budget=True), 3), team(grid(60, budget=True), 3)
    in_turn._run.together = lambda calls: [call() for call in reversed(calls)]
    for crew in together, in_turn:
        crew.sweep(8, temperature)
    np.testing.assert_array_equal(together.dual.vector, in_turn.dual.vector)


def test_hard_sweeps_on_threads_never_lower_the_bound():
    crew, bounds = team(grid(), 2), []
    for _ in range(20):
        crew.sweep(1, 0.0)
        bounds.append(crew.dual.evaluate()[0])
    assert bounds[-1] > bounds[0]
    assert np.diff(bounds).min() > -1e-9


@pytest.mark.parametrize("budget", [False, True])
def test_lp_on_threads_reaches_the_exact_lp_and_does_not_pass_it(budget):
    model = grid(8, budget=budget)
    value = mapopt.Relaxation(model).exact_lp()
    assert value - 1e-5 * value <= mapopt.solve(model, "lp", threads=2).bound <= value + 1e-7
