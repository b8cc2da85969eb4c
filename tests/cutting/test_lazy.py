"""Rows that are hidden behind a function must give the same answers as rows that are stated."""

import itertools

import numpy as np
import pytest

import mapopt
from mapopt import InputError, Model, formats, problems
from mapopt.methods import METHODS
from mapopt.model.storage import Constraints
from tests.models import assignments, check_result, optimum, random_model, seeds


def hiding(seed, fractional):
    """A random model with three rows more, hidden; and its twin that states them."""
    rng, hidden, stated = np.random.default_rng(seed), random_model(seed), random_model(seed)
    first = stated.constraint_count
    for _ in range(3):
        labels, weights = (
            rng.integers(0, stated.label_count, 4),
            rng.integers(-3, 4, 4) * rng.choice([1, 0.1]),
        )
        partners = np.where(rng.random(4) < 0.1, rng.integers(0, stated.label_count, 4), -1)
        limit = rng.integers(0, 2) * weights.max()
        stated.add_rows([4], weights, labels, limit if rng.random() < 0.2 else -np.inf, limit, partners)
    start, *columns = stated.content().constraints
    terms = [column[start[first] :] for column in columns[:3]]
    rows = Constraints(start[first:] - start[first], *terms, *(column[first:] for column in columns[3:]))
    hidden.add_lazy_constraints(lambda point: rows, fractional=fractional)
    return hidden, stated


@pytest.mark.parametrize(("method", "fractional"), [("auto", False), ("auto", True), ("highs", False)])
def test_exact_methods_prove_the_optimum_under_hidden_rows(method, fractional):
    for seed in seeds(25 if method == "auto" else 8):
        hidden, stated = hiding(seed, fractional)
        best, result = optimum(stated), mapopt.solve(hidden, method, threads=1)
        check_result(stated, result, best)
        assert result.status == ("infeasible" if best is None else "optimal"), seed


@pytest.mark.parametrize("method", ["mplp", "lp", "pursuit", "highs-lp", "subgradient"])
def test_relaxations_stop_by_themselves_with_valid_answers(method):
    for seed in seeds(3):
        hidden, stated = hiding(seed, fractional=False)
        check_result(stated, mapopt.solve(hidden, method, threads=1), optimum(stated))


@pytest.mark.parametrize("method", METHODS)
def test_no_method_returns_a_broken_tour(method):
    points = [(0, 0), (0, 1), (1, 0), (10, 0), (10, 1), (11, 0)]
    problem = problems.tsp(coordinates=points)
    try:
        result = mapopt.solve(problem, method, time_limit=0.2, threads=1)
    except InputError:
        return
    best = min(
        sum(problem.distances[pair] for pair in zip(order, order[1:] + order[:1], strict=True))
        for order in itertools.permutations(range(6))
    )
    assert result.bound is None or result.bound <= best + 1e-9
    assert result.objective is None or sorted(result.solution["tour"]) == list(range(6))
    assert result.objective is None or result.objective >= best - 1e-9


def test_the_lp_baseline_has_every_subtour_row():
    problem, subsets = (
        problems.random_tsp(9, seed=3),
        np.array(list(itertools.product([0, 1], repeat=9)))[1:-1],
    )
    stated, (first, second, distance) = Model(), problem.edges
    x, crossing = stated.add_binaries(len(distance)), subsets[:, first] ^ subsets[:, second]
    stated.add_objective(x.dot(np.pi * distance))
    stated.add_constraints(crossing[subsets.sum(axis=1) == 1], x, "==", 2)
    hidden, loose = stated.copy(), mapopt.solve(stated, "highs-lp").bound
    hidden.add_lazy_constraints(mapopt.Circuit.over(x, np.column_stack([first, second]), 9))
    stated.add_constraints(crossing, x, ">=", 2)
    assert (
        loose + 1
        < mapopt.solve(hidden, "highs-lp").bound
        == pytest.approx(mapopt.solve(stated, "highs-lp").bound)
    )


def test_a_circuit_needs_no_stated_degrees():
    problem, bare = problems.random_tsp(15), Model()
    x = bare.add_binaries(len(problem.x))
    bare.add_objective(x.dot(problem.edges.value))
    bare.add_lazy_constraints(mapopt.Circuit.over(x, np.column_stack(problem.edges[:2]), 15))
    result = mapopt.solve(bare)
    assert (result.status, result.objective) == ("optimal", mapopt.solve(problem).objective)


def test_a_label_that_dominates_only_while_rows_are_hidden_is_not_taken():
    model = Model("max")
    x = model.add_binaries(["a", "b", "c"])
    model.add_objective(x.dot([3, 2, 1]))
    model.add_constraint(x["a"] + x["b"] <= 1)

    def apart(point):
        if point[x["a"]]:
            yield x["a"] <= 0
        yield x["b"] + x["c"] <= 1

    model.add_lazy_constraints(apart)
    result = mapopt.solve(model)
    assert (result.status, result.solution) == ("optimal", {"assignment": {"a": 0, "b": 1, "c": 0}})
    assert [model.evaluate(each) for each in assignments(model.start)] == [0, 1, 2, *[None] * 5]


def test_a_function_sees_only_whole_points_within_the_stated_constraints():
    model, seen = problems.random_knapsack(12), []

    def watch(point):
        seen.append(point.whole and (model.weights @ point[model.x] <= model.capacity).all())
        return model.x.sum() <= 3

    model.add_lazy_constraints(watch)
    assert len(mapopt.solve(model).solution["selected"]) == 3
    assert seen
    assert all(seen)


def test_a_lazy_row_may_name_a_variable_that_lowering_folds_away():
    hidden, stated = (problems.facility_location([1, 1], [[0, 5], [0, 7]]) for _ in range(2))
    hidden.add_lazy_constraints(
        lambda point: hidden.served_by[0][0] + hidden.served_by[1][0] <= 1, fractional=True
    )
    stated.add_constraint(stated.served_by[0][0] + stated.served_by[1][0] <= 1)
    assert mapopt.solve(hidden).objective == optimum(stated) == 7


def test_what_needs_every_constraint_refuses_a_lazy_model(tmp_path):
    problem = problems.random_tsp(5)
    with pytest.raises(InputError, match="lazy"):
        mapopt.solve(problem, "lp", certificate=tmp_path / "proof")
    with pytest.raises(InputError, match="lazy"):
        formats.write(problem, tmp_path / "tour.opb")


@pytest.mark.parametrize(
    ("answer", "cause"), [(True, "must be a comparison"), (Model().add_binaries(1)[0] <= 0, "another model")]
)
def test_a_wrong_answer_from_the_function_is_named(answer, cause):
    model = problems.random_knapsack(3)
    model.add_lazy_constraints(lambda point: answer)
    with pytest.raises(InputError, match=cause):
        mapopt.solve(model)


@pytest.mark.parametrize("method", ["auto", "highs", "highs-lp"])
def test_a_table_that_allows_nothing_is_found_infeasible(method):
    model = Model()
    x = model.add_binaries(3)
    model.add_factor(x.index, np.full((2, 2, 2), np.inf))
    model.add_terms([1.0, 2.0, 3.0], x.label(1))
    model.add_lazy_constraints(lambda point: None, fractional=True)
    assert mapopt.solve(model, method, threads=1).status == "infeasible"
