import itertools

import numpy as np
import pytest

import mapopt
from mapopt import InputError, problems
from tests.models import seeds

SHARES = np.array([lots for lots in itertools.product(range(11), repeat=4) if sum(lots) <= 10])
SHARES = np.column_stack([SHARES, 10 - SHARES.sum(axis=1)]) / 10
HELD = (SHARES > 0).sum(axis=1)
MANDATES = [
    ({}, HELD > 0),
    ({"assets": 3, "min_holding": 0.2}, (HELD == 3) & (SHARES != 0.1).all(axis=1)),
    ({"max_assets": 3, "max_holding": 0.45}, (HELD <= 3) & (SHARES.max(axis=1) < 0.45)),
    ({"assets": 5}, HELD == 5),
    ({"assets": 2, "min_holding": 0.5}, (HELD == 2) & (SHARES.max(axis=1) == 0.5)),
]


def least_variance(market, allowed):
    return np.einsum("pi,ij,pj->p", SHARES[allowed], market.covariance, SHARES[allowed]).min()


@pytest.mark.parametrize("seed", seeds(15))
def test_a_portfolio_equals_enumeration_even_with_fewer_periods_than_assets(seed):
    returns, (mandate, allowed) = (
        np.random.default_rng(seed).normal(0, 0.1, (4 + seed // 5 * 5, 5)),
        MANDATES[seed % 5],
    )
    gains = SHARES @ returns.mean(axis=0)
    target = np.quantile(gains[allowed], 0.7)
    model = problems.portfolio(returns=returns, lots=10, target_return=target, **mandate)
    result = mapopt.solve(model, "highs" if seed == 14 else "auto")
    assert result.status == "optimal"
    assert result.objective == pytest.approx(
        least_variance(model.market, allowed & (gains >= target)), rel=1e-8
    )
    assert result.solution["variance"] == pytest.approx(result.objective)
    assert model.greatest_return() == pytest.approx(gains[allowed].max())


def test_a_frontier_keeps_side_constraints_and_has_the_least_variance_at_each_target():
    (mandate, allowed), market = MANDATES[1], problems.random_portfolio(5).market
    model, best = problems.portfolio(*market[:2], lots=10, **mandate), market.means.argmax()
    model.add_constraint(model.share(best) <= 0.3)
    allowed, frontier = allowed & (SHARES[:, best] <= 0.3), mapopt.frontier(model, 6)
    assert [point.result.status for point in frontier][::5] == ["optimal", "infeasible"]
    for target, result in frontier:
        meeting = allowed & (SHARES @ market.means >= (target or -1))
        assert result.objective == (pytest.approx(least_variance(market, meeting)) if meeting.any() else None)


@pytest.mark.parametrize(
    ("covariance", "mandate", "cause"),
    [
        ([[1, 0.2], [0.3, 1]], {}, "not symmetric: it has 0.2 for 'a' and 'b', but 0.3"),
        ([[1, 2], [2, 1]], {}, "not positive semidefinite"),
        ([[-1, 0], [0, 1]], {}, "'a' has the negative variance"),
        (np.eye(3), {}, "square covariance"),
        (np.eye(2), {"assets": 3}, "only 2 may be held"),
        (np.eye(2), {"assets": 2, "min_holding": 0.6}, "more than the 100 lots"),
        (np.eye(2), {"max_holding": 0.4}, "cannot take all"),
        (np.eye(2), {"lots": 4, "min_holding": 0.55, "max_holding": 0.6}, "no whole number"),
        (np.eye(2), {"assets": 2, "target_return": 2}, "above the greatest possible, 1.99"),
    ],
)
def test_bad_data_is_refused_with_its_cause(covariance, mandate, cause):
    with pytest.raises(InputError, match=cause):
        problems.portfolio([1, 2], covariance, names="ab", **mandate)
