import itertools
import signal
from dataclasses import replace

import numpy as np
import pytest

import mapopt
from mapopt import InputError, Model, problems
from mapopt.alternatives import listing
from mapopt.alternatives.guessing import change_costs
from tests.models import assignments, random_graph, random_model, seeds, solutions


def feasible(model):
    """Every solution with its objective, the best first."""
    content = model.stated()
    scored = [(content.objective(each), each) for each in assignments(model.start) if content.satisfies(each)]
    scored = [(value, each) for value, each in scored if np.isfinite(value)]
    return sorted(scored, key=lambda pair: pair[0], reverse=model.sense == "max")


def assert_greedy(model, result, count, distance=1, apart=lambda one, other: (one != other).sum()):
    """Each alternative is the best of those far enough from the ones before, and none is missing."""
    left = feasible(model)
    assert result.stop_reason == "proved"
    for alternative in result.alternatives:
        assert alternative.status == "optimal"
        assert alternative.objective == model.evaluate(alternative.assignment)
        assert alternative.objective == pytest.approx(left[0][0], rel=1e-8, abs=1e-8)
        assert any((each == alternative.assignment).all() for _, each in left)
        left = [(value, each) for value, each in left if apart(each, alternative.assignment) >= distance]
    assert len(result.alternatives) == count or not left


@pytest.fixture(params=["tree", "partition"])
def _each_strategy_alone(request, monkeypatch):
    """Without the guesses too, which would find most of what a faulty search misses."""
    for idle in {"tree": ["_partitioning"], "partition": ["_searching", "_tightening"]}[request.param]:
        monkeypatch.setattr(listing, idle, lambda *arguments: iter(()))
    monkeypatch.setattr(listing, "try_changes", lambda *arguments: None)
    monkeypatch.setattr(listing.Combining, "catch_up", lambda *arguments: None)


@pytest.mark.usefixtures("_each_strategy_alone")
@pytest.mark.parametrize("seed", seeds(25))
def test_the_k_best_are_those_of_brute_force(seed):
    model, count = random_model(seed, size=5), [2, 4, 9][seed % 3]
    assert_greedy(model, mapopt.solve(model, k_best=count, threads=1), count)


@pytest.mark.usefixtures("_each_strategy_alone")
@pytest.mark.parametrize("seed", seeds(10))
def test_labels_of_one_kind_and_auxiliary_variables_make_no_difference(seed):
    model = random_model(seed, ["pairs", "rows"], binary=False, size=5)
    model.treat_alike(model.variable(0))
    for variable in map(model.variable, range(1, 3)):
        model.treat_alike(variable, [label // 2 for label in variable.labels])
    coarse = np.array([9, 2, 2, 1, 1])
    result = mapopt.solve(model, k_best=5, threads=1)
    assert_greedy(model, result, 5, apart=lambda one, other: (one // coarse != other // coarse).sum())


@pytest.mark.parametrize(("method", "distance"), [("auto", 2), ("auto", 3), ("highs", 1)])
@pytest.mark.parametrize("seed", seeds(6))
def test_alternatives_keep_their_distance(seed, method, distance):
    model = random_model(seed, size=5)
    result = mapopt.solve(model, method, k_best=3, min_distance=distance, threads=1)
    assert_greedy(model, result, 3, distance)
    assert (
        model.constraint_count == result.model.constraint_count == random_model(seed, size=5).constraint_count
    )


@pytest.mark.parametrize(
    "model",
    [
        problems.random_knapsack(11, correlated=True),
        problems.random_knapsack(10, rows=2, pair_density=0.5, mixed_signs=True),
        problems.random_independent_set(11, density=0.25),
        problems.ising_grid(3),
    ],
    ids=repr,
)
def test_reductions_that_keep_one_optimum_lose_no_alternative(model):
    assert_greedy(model, mapopt.solve(model, k_best=25), 25)


def test_ties_in_a_large_knapsack_are_all_found(monkeypatch):
    """Its cores are far smaller than the whole, and so are their margins for rounding."""
    model = problems.random_knapsack(10_000)
    monkeypatch.setattr(listing, "_partitioning", lambda *arguments: iter(()))
    alternatives = mapopt.solve(model, k_best=30, threads=1).alternatives
    assert len({each.assignment.tobytes() for each in alternatives}) == 30
    assert {model.evaluate(each.assignment) for each in alternatives} == {mapopt.solve(model).objective}


def test_the_tightened_tree_lists_what_the_partition_does(monkeypatch):
    model, lists = problems.ising_grid(6, field=0.1), []
    monkeypatch.setattr(listing, "_searching", lambda *arguments: iter(()))
    for idle in "_partitioning", "_tightening":
        with monkeypatch.context() as patch:
            patch.setattr(listing, idle, lambda *arguments: iter(()))
            lists.append(
                [(each.status, each.objective) for each in mapopt.solve(model, k_best=6).alternatives]
            )
    assert lists[0] == lists[1]


@pytest.mark.parametrize("seed", seeds(6))
def test_the_costs_of_single_changes_are_exact(seed):
    graph = random_graph(seed, ["terms", "pairs", "tables"])
    labels = min(solutions(graph), key=graph.cost)
    for label, cost in enumerate(change_costs(graph, labels) if graph.cost(labels) < np.inf else []):
        changed = np.where(np.arange(len(labels)) == graph.nodes.owner[label], label, labels)
        if graph.cost(changed) < np.inf:
            assert cost == pytest.approx(graph.cost(changed) - graph.cost(labels), abs=1e-9)


@pytest.mark.parametrize("family", ["open", "served_by"])
def test_only_the_distinct_variables_count(family):
    model = problems.random_facility_location(3, customers=4, opening_cost=300)
    index = getattr(model, family).index
    result = mapopt.solve(model, k_best=6, distinct=getattr(model, family))
    assert_greedy(model, result, 6, apart=lambda one, other: (one != other)[index].sum())


@pytest.mark.parametrize("distance", [1, 2])
def test_equivalent_assignments_are_one_solution(distance):
    class Sides(Model):
        def equivalents(self, assignment):
            return [assignment, 1 - assignment]

    model = Sides("max")
    model.add_binaries(6)
    for weight, edge in enumerate(itertools.combinations(range(6), 2)):
        model.add_factor(edge, (weight * 7 % 11) * (1 - np.eye(2)))
    result = mapopt.solve(model, k_best=8, min_distance=distance)
    assert_greedy(model, result, 8, distance, lambda one, other: min(sum(one != other), sum(one == other)))


@pytest.mark.parametrize("distance", [1, 2])
def test_a_ceiling_ends_the_list(distance):
    model = Model()
    model.add_objective([2, 4, 8, 16] @ model.add_binaries(4))
    model.ceiling = 7
    result = mapopt.solve(model, k_best=9, min_distance=distance)
    assert [each.objective for each in result.alternatives] == {1: [0, 2, 4, 6], 2: [0, 6]}[distance]
    assert result.stop_reason == "proved"


def test_lazy_constraints_hold_in_every_alternative():
    model = problems.knapsack([1, 2, 4], [1, 1, 1], 3)
    model.add_lazy_constraints(lambda point: model.x[1] + model.x[2] <= 1)
    assert [each.objective for each in mapopt.solve(model, k_best=4).alternatives] == [5, 4, 3, 2]


@pytest.mark.parametrize("distance", [1, 4])
def test_the_time_limit_covers_the_whole_list_and_nothing_unproved_is_called_optimal(distance):
    model = problems.dense_random(40, labels=8)
    result = mapopt.solve(model, k_best=3, min_distance=distance, time_limit=0.4, threads=1)
    objectives = [each.objective for each in result.alternatives]
    assert (result.stop_reason, result.objective) == ("time_limit", objectives[0])
    assert objectives == sorted(objectives, reverse=True)
    assert all(each.status == "feasible" and each.bound > each.objective for each in result.alternatives)


def test_ctrl_c_keeps_the_solutions_so_far(monkeypatch):
    monkeypatch.setattr(listing, "_searching", lambda goal: signal.default_int_handler(signal.SIGINT, None))
    result = mapopt.solve(problems.dense_random(8), k_best=30)
    assert (result.status, result.stop_reason) == ("optimal", "interrupted")
    assert result.alternatives[-1].status == "feasible"


def test_the_json_lists_the_alternatives():
    listed = mapopt.solve(problems.knapsack([3, 4, 5], [2, 3, 4], 5), k_best=2).to_dict()["alternatives"]
    assert listed[1] == {
        "status": "optimal",
        "objective": 5,
        "bound": 5,
        "gap": 0,
        "solution": {"selected": [2]},
    }


@pytest.mark.parametrize(
    "options",
    [
        {"k_best": 0},
        {"k_best": 2.5},
        {"min_distance": 2},
        {"k_best": 2, "min_distance": 0},
        {"k_best": 2, "distinct": "x"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        mapopt.solve(problems.knapsack([1], [1], 1), **options)


def test_a_place_keeps_its_own_bound_where_a_neighbour_is_better_within_the_tolerance():
    model = Model()
    x = model.add_binaries(3)
    model.add_terms([-1e10 / 3, -1 / 3, 1e3], x.label(1))
    start = replace(mapopt.solve(model), assignment=np.array([1, 0, 0]))
    result = mapopt.solve(model, k_best=2, min_distance=2, warm_start=start)
    assert result.status == "optimal"
    assert result.bound <= model.evaluate([1, 1, 0])
