import numpy as np
import pytest
from scipy.optimize import minimize

import mapopt
from mapopt import problems
from tests.models import PARTS, check_result, optimum, random_model

RIVALS = ["subgradient", "ad3", "cutting-plane", "qp"]
PRECISIONS = {"subgradient": 5e-3, "ad3": 1e-6, "cutting-plane": 1e-5}
LOOSE = {
    "five constraints": lambda: problems.random_knapsack(20, rows=5, pair_density=0.5),
    "mixed signs": lambda: problems.random_knapsack(15, rows=2, pair_density=0.8, mixed_signs=True),
    "facilities": lambda: problems.random_facility_location(12, euclidean=False, seed=1),
    "conflicts": lambda: problems.random_independent_set(25, density=0.3, weighted=True),
    "dense": lambda: problems.dense_random(7, labels=4),
    "potts": lambda: problems.potts_grid(3, labels=8, attractive=False),
}


def assert_reaches_the_lp(model, method):
    """Propagation and a proof of optimality may take the bound past the LP."""
    result, value = mapopt.solve(model, method), mapopt.Relaxation(model).exact_lp()
    if result.status == "infeasible":
        assert optimum(model) is None
    else:
        shortfall = (value - result.bound) * (1 if model.sense == "min" else -1)
        assert shortfall <= PRECISIONS[method] * max(abs(value), 10) or result.status == "optimal"


@pytest.mark.parametrize("method", RIVALS)
@pytest.mark.parametrize("seed", range(24))
def test_a_rival_stops_by_itself_with_a_valid_bound(method, seed):
    scale = [1.0, 1e-9, 1e15][seed % 3]
    model = random_model(seed, scale=scale)
    result, best = mapopt.solve(model, method), optimum(model)
    check_result(model, result, best, scale)
    assert (result.objective is None) == (best is None)


@pytest.mark.parametrize("method", PRECISIONS)
@pytest.mark.parametrize("part", PARTS)
def test_a_dual_rival_reaches_the_lp_on_every_kind(method, part):
    for seed in range(2):
        assert_reaches_the_lp(random_model(seed, ["terms", part], size=7), method)


@pytest.mark.parametrize("method", PRECISIONS)
@pytest.mark.parametrize("name", LOOSE)
def test_a_dual_rival_reaches_the_lp_of_a_problem(method, name):
    assert_reaches_the_lp(LOOSE[name](), method)


@pytest.mark.parametrize("method", RIVALS)
def test_a_rival_counts_its_sweeps_and_stops_when_told(method):
    model = LOOSE["five constraints"]()
    whole = mapopt.solve(model, method)
    stopped = mapopt.solve(model, method, callback=lambda point: point.sweeps > 0)
    assert (whole.stop_reason, stopped.stop_reason) == ("stalled", "callback")
    assert 0 < stopped.trace[-1].sweeps < whole.trace[-1].sweeps


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_of_qp_is_at_least_that_of_the_convex_program(seed):
    rng, count = np.random.default_rng(seed), 8
    linear, weight = rng.normal(size=count), np.triu(-rng.random((count, count)), 1)
    model = mapopt.Model()
    x = model.add_binaries(count)
    first, second = np.nonzero(weight)
    model.add_terms(linear + 2, x.label(1))
    model.add_terms(weight[first, second], x.label(1)[first], x.label(1)[second])
    added = np.abs(weight + weight.T).sum(axis=1) / 2
    convex = minimize(
        lambda p: (linear + 2) @ p + p @ weight @ p + added @ (p * p - p),
        np.full(count, 0.5),
        bounds=[(0, 1)] * count,
    )
    assert convex.fun - 1e-5 <= mapopt.solve(model, "qp").bound <= optimum(model) + 1e-9
