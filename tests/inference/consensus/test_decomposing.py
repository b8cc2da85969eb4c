import os

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog, nnls

from mapopt import InputError, decompose


def near(target, weight=1.0):
    """The payoff is minus half the weighted squared distance from a target."""

    def subproblem(price):
        return target - price / weight, -(price @ price) / (2 * weight), [os.getpid()]

    return subproblem


def linear(values):
    def subproblem(price):
        taken = 1.0 * (values > price)
        return taken, values @ taken, 2 * taken

    return subproblem


@pytest.mark.parametrize("scale", [1e-2, 1, 1e4])
@pytest.mark.parametrize("seed", range(3))
def test_consistency_gives_the_least_squares_fit_at_any_scale(seed, scale):
    random = np.random.default_rng(seed)
    matrices = [random.normal(size=(rows, 3)) for rows in (1, 2, 3, 2)]
    targets = [random.normal(size=len(matrix)) for matrix in matrices]
    given = [sparse.csr_array(matrices[0]), *matrices[1:]]
    result = decompose([near(target, scale) for target in targets], consistency=given)
    shared, (squares,), *_ = np.linalg.lstsq(np.vstack(matrices), np.concatenate(targets))
    assert result.converged
    assert result.shared == pytest.approx(shared, abs=1e-4)
    assert result.bound >= -scale * squares / 2 == pytest.approx(result.payoff, rel=1e-4)
    assert np.abs(sum(m.T @ price for m, price in zip(matrices, result.prices, strict=True))).max() < 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_inequalities_get_the_multipliers_of_the_quadratic_program(seed):
    random = np.random.default_rng(seed)
    matrix, target, limits = random.normal(size=(4, 6)), random.normal(size=6), random.normal(size=4)
    result = decompose(map(near, np.split(target, 3)), coupling=np.hsplit(matrix, 3), limits=limits)
    prices = nnls(matrix.T, target - np.linalg.pinv(matrix) @ limits)[0]
    assert result.converged
    assert result.prices == pytest.approx(prices, abs=1e-3)
    assert (matrix @ np.concatenate(result.solutions) <= limits + 1e-6).all()
    assert result.bound >= -np.sum((matrix.T @ prices) ** 2) / 2 == pytest.approx(result.payoff, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_average_of_linear_answers_approaches_the_optimum(seed):
    random = np.random.default_rng(seed)
    matrix, values = random.uniform(1, 2, (2, 9)), random.uniform(1, 5, 9)
    best = -linprog(-values, matrix, [5, 5], bounds=(0, 1)).fun
    result = decompose(
        map(linear, np.split(values, 3)), coupling=np.hsplit(matrix, 3), limits=5, tolerance=1e-2
    )
    solution = np.concatenate(result.solutions)
    assert result.converged
    assert best <= result.bound <= 1.02 * best
    assert values @ solution == pytest.approx(result.payoff) == pytest.approx(best, rel=0.02)
    assert max(0, (matrix @ solution).max() - 5) == pytest.approx(result.violation)
    assert np.concatenate(result.private) == pytest.approx(2 * solution)


def test_a_given_step_is_taken_as_it_is():
    pair = [near(np.array([0.0])), near(np.array([4.0]))]
    assert decompose(pair, consistency=1, step=1).rounds == 2
    result = decompose(pair, consistency=1, step=lambda number: 1 / (number + 1), max_rounds=4)
    assert result.disagreement == pytest.approx([2, 1, 2 / 3, 1 / 2])
    assert result.stop_reason == "max_rounds"


def test_constraints_that_cannot_hold_are_not_called_converged():
    result = decompose([linear(np.ones(1))], coupling=[[1]], limits=-1, max_rounds=200)
    assert not result.converged
    assert result.violation >= 1
    assert decompose([linear(np.ones(1))], coupling=[[1]], limits=-1, step=1e200).stop_reason == "diverged"


def test_subproblems_run_on_the_workers(client):
    subproblems = [lambda price, at=at: (at - price, -(price @ price) / 2, os.getpid()) for at in range(4)]
    result = decompose(subproblems, consistency=1, step=1, executor=client)
    assert result.shared == pytest.approx([1.5])
    assert set(np.concatenate(result.private)) <= set(client.run(os.getpid).values())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "either consistency or coupling"),
        ({"consistency": 1, "coupling": [[1], [1]]}, "either consistency or coupling"),
        ({"consistency": 1, "limits": 3}, "limits belong to coupling"),
        ({"consistency": [[1]]}, "list of 2 matrices"),
        ({"consistency": [[1], [1, 1]]}, "matrix 1 has 2 columns, not 1"),
        ({"consistency": [[1, 0], [1, 0]]}, "do not fix the shared variables"),
        ({"coupling": [[1], [np.nan]]}, "coupling matrix 1 must be finite"),
        ({"coupling": [[1], [1]], "limits": [1, 2]}, "need that many limits"),
        ({"coupling": [[1], [1]], "step": -1}, "positive number"),
        ({"consistency": 1, "subproblems": []}, "one or more functions"),
        ({"consistency": 1, "subproblems": [lambda price: price]}, r"0 must return \(solution, payoff\)"),
        ({"consistency": 2, "subproblems": [lambda price: (1, 1)]}, "2 variables and one payoff, not 1"),
        (
            {"consistency": 1, "subproblems": [lambda price: (np.inf, 1)]},
            "subproblem 0 returns must be finite",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        decompose(**{"subproblems": [near(np.ones(1))] * 2, **options})
