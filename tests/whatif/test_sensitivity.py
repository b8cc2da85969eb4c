import json

import numpy as np
import pytest
from scipy.optimize import linprog

import mapopt
from mapopt import InputError, problems
from mapopt.whatif import multipliers
from tests.models import seeds


def test_a_constraint_reports_its_use_and_slack_in_the_users_own_numbers():
    model = problems.knapsack([3, 4], [0.1, 0.7], 0.35)
    model.add_constraint(model.x.sum() >= 1, name="some")
    uses = mapopt.solve(model).constraints
    assert [(name, use.use, use.slack) for name, use in uses.items()][1:] == [("some", 1, 0)]
    assert (uses[0].use, uses[0].upper, uses[0].slack) == (0.1, 0.35, 0.25)
    assert "none" not in uses


@pytest.mark.parametrize("columns", [0, 5000], ids=["ascent", "simplex"])
@pytest.mark.parametrize("seed", seeds(6))
def test_multipliers_are_the_duals_of_the_lp(seed, columns, monkeypatch):
    monkeypatch.setattr(multipliers, "SIMPLEX_COLUMNS", columns)
    rng = np.random.default_rng(seed)
    sense, values, weights = (
        ["min", "max"][seed % 2],
        rng.uniform(1, 9, 20),
        rng.uniform(1, 9, (3, 20)).round(1),
    )
    model, limits, sign = mapopt.Model(sense), weights.sum(axis=1) * [0.4, 0.45, 0.9], [-1, 1][seed % 2]
    x = model.add_binaries(20)
    model.add_objective(sign * values @ x)
    model.add_constraints(weights, x, "<=", limits.round(1))
    duals = -sign * linprog(-values, weights, limits.round(1), bounds=(0, 1)).ineqlin.marginals
    found = [use.multiplier for use in mapopt.solve(model).constraints.values()]
    assert found == pytest.approx(duals, rel=1e-3, abs=1e-5)


def test_multipliers_cost_nothing_until_they_are_asked_for(monkeypatch):
    monkeypatch.setattr(multipliers, "Run", None)
    use = mapopt.solve(problems.knapsack([3, 4, 5], [2, 3, 4], 5)).constraints[0]
    assert use.slack == 0
    with pytest.raises(TypeError):
        use.multiplier  # noqa: B018


def test_the_true_gain_can_be_nothing_where_the_multiplier_promises_much():
    model = problems.knapsack([100, 88], [10, 10], 12)
    result = mapopt.solve(model)
    small, large, less = (result.sensitivity(0, change) for change in (1, 8, -3))
    assert (small.gain, small.estimate, small.proved) == (0, 8.8, True)
    assert (large.gain, less.gain) == (88, -100)
    assert str(small).endswith("+1: true gain 0 (by re-solving); the LP multiplier suggests 8.8")
    assert model.limits()[1].tolist() == result.model.limits()[1].tolist() == [12]


def test_a_gain_is_an_improvement_when_minimising_too():
    model = problems.facility_location([1, 1], [[0, 9], [9, 0]])
    model.add_constraint(model.open.sum() <= 1, name="depots")
    assert mapopt.sensitivity(model, "depots").gain == 8
    fewer = mapopt.sensitivity(model, "depots", -1)
    assert (fewer.gain, fewer.proved, str(fewer).split(";")[0]) == (None, True, "depots -1: then infeasible")
    with pytest.raises(InputError, match="did you mean 'depots'"):
        mapopt.sensitivity(model, "depot")


def test_the_json_has_the_constraints_without_infinities():
    model = problems.knapsack([100, 88], [10, 10], 12)
    model.fix(model.x[0])
    capacity, fixed = json.loads(json.dumps(mapopt.solve(model).to_dict(), allow_nan=False))["constraints"]
    assert (capacity["use"], capacity["lower"], capacity["upper"], capacity["slack"]) == (10, None, 12, 2)
    assert (fixed["name"], fixed["multiplier"]) == ("fix x[0]", None)
