import numpy as np
import pytest

from mapopt import problems
from mapopt.search.linear import branching, simplex, simplex_prover
from mapopt.search.linear.branching import Branching
from mapopt.search.linear.cores import CoreSearch
from mapopt.search.linear.program import Program
from mapopt.search.linear.tableau import HEADER
from tests.models import random_graph
from tests.search.linear.programs import check_proof, enumerated_cost, graph_of, random_program


def mixed_program(seed):
    return random_program(seed, 1 + seed % 5, two_sided=seed % 2 == 0, conflicts=seed % 3 * (seed % 7 < 2))


def multiple_knapsack(seed, count, rows):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 1000, (rows, count))
    values = weights.sum(axis=0) // rows + rng.integers(0, 200, count)
    return graph_of(problems.knapsack(values, weights, weights.sum(axis=1) // 2))


@pytest.mark.parametrize(("work", "splitting"), [(10**6, False), (1, False), (1, True)])
def test_any_rows_get_the_enumerated_optimum(monkeypatch, work, splitting):
    monkeypatch.setattr(branching, "FIRST_DEPTH", 1)
    for seed in range(500):
        graph = mixed_program(seed)
        check_proof(graph, simplex_prover(graph), enumerated_cost(graph), work, splitting)


@pytest.mark.parametrize("splitting", [False, True])
def test_cores_and_tentative_cutoffs_keep_the_proof_valid(monkeypatch, splitting):
    monkeypatch.setattr(simplex, "TURN", 100)
    monkeypatch.setattr(simplex, "LONG_RUN", 0)
    monkeypatch.setattr(simplex, "SMALL_SHARE", 8)
    for seed in range(120):
        graph = mixed_program(seed) if seed % 4 else multiple_knapsack(seed, 14, 3)
        check_proof(graph, simplex_prover(graph), enumerated_cost(graph), 300, splitting)


def test_errors_in_the_tableau_cannot_cut_off_the_optimum():
    for seed in range(40):
        graph, rng = multiple_knapsack(seed, 12, 3), np.random.default_rng(seed)
        prover = Branching.of(Program.of(graph))
        columns = prover._tree.lines[HEADER : prover._tree.end[0], :5]
        columns *= rng.uniform(0.7, 1.3, columns.shape)
        check_proof(graph, prover, enumerated_cost(graph), step=1.0)


def test_identical_items_are_proved_at_once():
    graph = graph_of(problems.knapsack([1] * 60, [[3] * 30 + [5] * 30, [5] * 30 + [3] * 30], [61, 61]))
    prover, costs = simplex_prover(graph), []
    while (labels := prover.advance(np.inf, 10**6)) is not None:
        costs.append(graph.cost(labels))
    assert (costs[-1], prover.bound) == (-15, np.inf)


def improvements(graph, search, calls):
    found = (search.advance(np.inf, 10**6) for _ in range(calls))
    return [labels for labels in found if labels is not None]


def test_cores_reach_the_optimum_by_ever_better_solutions():
    for seed in range(3):
        graph = multiple_knapsack(seed, 45, 3)
        search = CoreSearch(Program.of(graph), np.random.default_rng(seed))
        costs = [graph.cost(labels) for labels in improvements(graph, search, 150)]
        assert (np.diff(costs) < 0).all()
        check_proof(graph, simplex_prover(graph), costs[-1], step=1.0)


def test_cores_return_only_feasible_solutions():
    for seed in range(100):
        graph = mixed_program(seed)
        search = CoreSearch(Program.of(graph), np.random.default_rng(seed))
        assert all(graph.cost(labels) < np.inf for labels in improvements(graph, search, 3))


def test_cores_go_on_from_a_suggestion():
    graph = multiple_knapsack(0, 120, 5)
    good = improvements(graph, CoreSearch(Program.of(graph), np.random.default_rng(0)), 30)[-1]
    search = CoreSearch(Program.of(graph), np.random.default_rng(1))
    search.suggest(good)
    assert search.cost == graph.cost(good)
    assert all(graph.cost(labels) < graph.cost(good) for labels in improvements(graph, search, 10))


def test_other_structures_are_declined():
    assert simplex_prover(random_graph(0, ["terms", "rows"], binary=True)) is None
