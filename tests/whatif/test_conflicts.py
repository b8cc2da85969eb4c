import math

import networkx as nx
import numpy as np
import pytest

import mapopt
from mapopt import problems
from tests.models import optimum, seeds


def under(rows, weights, limits):
    model = mapopt.Model()
    x = model.add_binaries(weights.shape[1])
    for row in rows:
        model.add_constraint(weights[row] @ x >= limits[row], name=str(row))
    return model


@pytest.mark.parametrize("seed", seeds(8))
def test_a_conflict_is_infeasible_and_needs_every_member(seed):
    rng = np.random.default_rng(seed)
    weights, limits = rng.integers(-3, 4, (20, 5)), rng.integers(-2, 2, 20)
    conflict = mapopt.solve(under(range(20), weights, limits)).conflict
    rows = set(map(int, conflict.constraints))
    assert conflict.minimal
    assert optimum(under(rows, weights, limits)) is None
    assert all(optimum(under(rows - {row}, weights, limits)) is not None for row in rows)


def test_a_conflict_names_the_problems_own_rules_too():
    model = problems.independent_set(nx.path_graph(["Lyon", "Paris", "Lille", "Ghent"]))
    model.fix("Ghent")
    model.fix("Lyon")
    model.add_constraint(model.x["Lyon"] <= model.x["Paris"])
    result = mapopt.solve(model)
    assert str(result.conflict) == "fix Lyon; constraint 2 (Lyon - Paris <= 0); at most one of Lyon, Paris"
    assert result.to_dict()["conflict"] == {
        "constraints": ["fix Lyon", "constraint 2"],
        "rules": ["at most one of Lyon, Paris"],
        "minimal": True,
    }


def test_forbidden_entries_and_lazy_constraints_are_named():
    model = mapopt.Model()
    x = model.add_binaries("abc")
    model.add_factor([x["a"], x["b"]], [[0, 0], [math.inf, 0]])
    model.add_factor([x["b"], x["c"]], [[0, math.inf], [0, 0]])
    model.fix("a")
    model.forbid("c")
    model.add_lazy_constraints(lambda point: x["b"] <= 0)
    conflict = mapopt.solve(model).conflict
    assert (conflict.constraints, conflict.rules[-1]) == (("fix a",), "the lazy constraints")
    model.forbid("b")
    assert str(mapopt.solve(model).conflict) == "fix a; forbid b; what is forbidden for a, b"


def test_many_rules_are_only_counted():
    model = problems.random_facility_location(20, customers=2)
    model.add_constraint("sum(open) <= 0")
    conflict = mapopt.solve(model).conflict
    assert conflict.constraints == ("sum(open) <= 0",)
    assert conflict.rules[0].endswith("of the problem's own rules")


def test_without_time_the_conflict_is_true_but_not_called_minimal():
    model = problems.knapsack([1, 1], [1, 1], 2)
    model.fix(model.x[0])
    model.forbid(model.x[0])
    conflict = mapopt.solve(model, warm_start=mapopt.solve(model), time_limit=0).conflict
    assert (len(conflict.constraints), conflict.minimal) == (3, False)


def test_a_feasible_model_has_no_conflict():
    assert mapopt.solve(problems.knapsack([1], [1], 1)).conflict is None
