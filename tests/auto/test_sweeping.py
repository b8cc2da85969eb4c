import numpy as np
import pytest

import mapopt
from mapopt import problems
from mapopt.auto import sweeping
from tests.models import check_result, optimum, seeds


def triangles(seed):
    """Potts pairs on a complete graph whose variables each shun a label, so that the LP is often loose."""
    rng, model = np.random.default_rng(seed), mapopt.Model()
    x = model.add_variables([3] * 6)
    shunned = rng.choice([9, np.inf]) if seed % 3 else 9
    noise = rng.integers(0, 2, (6, 3)) if seed % 2 else rng.random((6, 3))
    model.add_factors(x.index, noise + np.where(np.eye(3)[np.arange(6) % 3], shunned, 0))
    model.add_factors(np.column_stack(np.triu_indices(6, 1)), 1 - np.eye(3))
    return model


@pytest.mark.parametrize("seed", seeds(12))
@pytest.mark.parametrize("growth", [0, 9])
def test_what_sweeping_leaves_is_solved_exactly(seed, growth, monkeypatch):
    monkeypatch.setattr(sweeping, "LARGE", 0)
    monkeypatch.setattr(sweeping, "GROWTH", growth)
    model = triangles(seed)
    result = mapopt.solve(model, threads=1)
    assert result.status == "optimal"
    check_result(model, result, optimum(model))


def test_sweeping_alone_proves_a_stereo_pair_and_one_seed_gives_one_result(monkeypatch):
    monkeypatch.setattr("mapopt.auto.solving", None)
    model = problems.stereo(*problems.random_stereo_pair(64)[:2])
    first, second = (mapopt.solve(model, threads=1) for _ in range(2))
    assert first.status == "optimal"
    assert first.solution == second.solution


def test_sweeping_answers_even_without_time():
    result = mapopt.solve(problems.stereo(*problems.random_stereo_pair(64)[:2]), time_limit=0)
    assert (result.status, result.stop_reason) == ("feasible", "time_limit")
    assert result.bound <= result.objective
