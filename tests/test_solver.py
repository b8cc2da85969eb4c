import pytest

import mapopt
from tests.models import optimum, random_model

RELAXATIONS = ["mplp", "lp", "pursuit"]


def check(model, result, best, scale=1.0):
    sign, slack = (1 if model.sense == "min" else -1), 1e-9 * (abs(best or 0) + 10 * scale)
    if result.objective is not None:
        assert model.evaluate(result.assignment) == result.objective
    if best is None:
        assert result.status in ("infeasible", "unknown")
        return
    assert result.status != "infeasible"
    assert sign * result.bound <= sign * best + 1e-3 * slack
    if result.status == "optimal":
        assert result.objective == pytest.approx(best, rel=0, abs=slack)


@pytest.mark.parametrize("seed", range(200))
def test_auto_proves_the_optimum_or_infeasibility(seed):
    scale = [1.0, 1.0, 1e-9, 1e15][seed % 4]
    model = random_model(seed, scale=scale)
    result, best = mapopt.solve(model, threads=1), optimum(model)
    check(model, result, best, scale)
    assert result.status == ("infeasible" if best is None else "optimal")


@pytest.mark.parametrize("method", RELAXATIONS)
@pytest.mark.parametrize("seed", range(60))
def test_a_relaxation_stops_by_itself_with_a_valid_bound(method, seed):
    model = random_model(seed)
    check(model, mapopt.solve(model, method), optimum(model))
