import pytest

import mapopt
from mapopt import problems
from tests.models import check_result, optimum, random_model, seeds


@pytest.mark.parametrize("method", ["mplp", "lp", "pursuit"])
@pytest.mark.parametrize("seed", seeds(40))
def test_a_relaxation_stops_by_itself_with_a_valid_bound(method, seed):
    model = random_model(seed)
    check_result(model, mapopt.solve(model, method), optimum(model))


def test_lp_passes_the_point_where_mplp_stalls_on_facility_location():
    model = problems.random_facility_location(40, euclidean=False)
    mplp, lp, exact = (mapopt.solve(model, method).bound for method in ("mplp", "lp", "highs-lp"))
    assert mplp < 0.999 * exact
    assert lp == pytest.approx(exact, rel=1e-5)


def test_pursuit_proves_a_frustrated_grid_that_the_lp_cannot():
    model = problems.spin_glass(8)
    assert mapopt.solve(model, "lp").status == "feasible"
    assert mapopt.solve(model, "pursuit").status == "optimal"


def test_bisection_with_several_constraints_returns_a_feasible_solution():
    model = problems.random_knapsack(40, rows=5, pair_density=0.3)
    result = mapopt.solve(model, "mplp")
    assert model.evaluate(result.assignment) == result.objective < result.bound
