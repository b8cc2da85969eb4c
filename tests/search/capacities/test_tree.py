import numpy as np
import pytest

import mapopt
from mapopt import problems
from mapopt.goal import Goal
from mapopt.run import Run
from mapopt.search.capacities import capacity_prover, structure, tree
from mapopt.search.capacities.state import State
from tests.models import check_prover, random_model, seeds, solutions


def capacity_model(seed):
    """Rows of either direction, with weights of both signs that are whole, decimal or neither."""
    return random_model(seed, ["rows", "conflicts"][: 1 + seed % 2], binary=False, size=5)


@pytest.fixture(autouse=True)
def _any_labels(monkeypatch):
    monkeypatch.setattr(structure, "LEAST_BITS", 0)
    monkeypatch.setattr(structure, "LEAST_WIDE", 0.0)
    monkeypatch.setattr(structure, "LEAST_WEIGHTED", 0.0)


@pytest.mark.parametrize("states", [4, 4096])
def test_the_search_reaches_the_optimum_under_valid_bounds(monkeypatch, states):
    monkeypatch.setattr(structure, "MOST_STATES", states)
    monkeypatch.setattr(tree, "YOUNG", 1e6)
    monkeypatch.setattr(tree, "LARGE", states**2)  # the coarse rows are priced first
    goals = [Goal.of(Run(capacity_model(seed))) for seed in seeds(30)]
    provers = [(goal, capacity_prover(goal.graph)) for goal in goals if not goal.solved]
    assert sum(prover is not None for _, prover in provers) > len(goals) / 2
    for goal, prover in provers:
        if prover:
            check_prover(goal, prover)


@pytest.mark.parametrize("seed", seeds(20))
def test_any_messages_give_a_valid_bound_and_valid_reduced_costs(seed):
    graph = Goal.of(Run(problems.random_generalized_assignment(4, agents=3, tightness=1.5, seed=seed))).graph
    parts, rng = structure.structure(graph), np.random.default_rng(seed)
    message = rng.normal(0, 30, len(parts.loose.label))
    state = State(graph, parts.loose, parts.desk(), graph.nodes.cost < np.inf, message)
    for _ in range(seed):
        state.ascend(1.0, 1000.0)
    bound = state.bound()
    assert all(
        graph.cost(labels) >= bound + state.reduced[labels].max() - 1e-9 for labels in solutions(graph)
    )


def test_exact_knapsacks_give_a_better_bound_than_the_linear_program():
    model = problems.random_generalized_assignment(40, agents=8, correlated=False, tightness=0.5)
    prover = capacity_prover(Goal.of(Run(model)).graph)
    while prover._root is None and prover.bound < np.inf:
        prover.advance(np.inf, 1)
    assert mapopt.solve(model, "highs-lp").bound + 1 < prover.bound <= mapopt.solve(model, "highs").objective


def test_implications_that_a_capacity_implies_are_left_out():
    graph = Goal.of(Run(problems.random_capacitated_facility_location(4))).graph
    assert len(graph.rows.lower) == 4 + 1 + 4 * 20
    assert len(structure.structure(graph).loose.limit) == 4 + 1


def gated_model(seed, jobs, opening):
    """Capacities behind gates, with no row for their total. The last site is always open."""
    rng, model = np.random.default_rng(seed), mapopt.Model()
    site, gate = model.add_variables([4] * jobs), model.add_binaries(3)
    model.add_factors(site.index, rng.integers(0, 10, (jobs, 4)))
    model.add_terms(opening * rng.integers(1, 4, 3), gate.label(1))
    load = rng.integers(5, 30, jobs) * (1, np.pi)[seed % 2]
    room = load.sum() * rng.uniform(0.3, 0.5, 4)
    for place, label in enumerate(gate.label(1)):
        model.add_rows([jobs + 1], [*load, -room[place]], [*site.label(place), label], -np.inf, 0)
    model.add_rows([jobs], load, site.label(3), -np.inf, room[3])
    return model


@pytest.mark.parametrize("seed", seeds(4))
def test_the_total_of_gated_capacities_is_derived_and_loses_no_solution(seed):
    goal = Goal.of(Run(gated_model(seed, 4, 10)))
    start, label, weight, limit = structure.structure(goal.graph).loose
    assert len(limit) == 4 + 1
    for labels in solutions(goal.graph):
        if goal.graph.cost(labels) < np.inf:
            assert weight[start[-2] :] @ np.isin(label[start[-2] :], labels) <= limit[-1]


@pytest.mark.parametrize("opening", [100, 1e9])
def test_dear_gates_do_not_hold_up_a_proof(opening):
    model = gated_model(1, 20, opening)
    result = mapopt.solve(model, threads=1, time_limit=20)
    assert (result.status, result.objective) == ("optimal", mapopt.solve(model, "highs").objective)


def test_ascent_converges_where_each_label_is_in_many_rows():
    model = problems.random_resource_allocation(30, levels=3, degree=12)
    prover = capacity_prover(Goal.of(Run(model)).graph)
    while prover._root is None:
        prover.advance(np.inf, 1)
    assert -prover.bound < 1.01 * mapopt.solve(model, "highs-lp").bound
