import pickle

import numpy as np
import pytest

from mapopt import Model, problems
from mapopt.goal import Goal
from mapopt.run import Run
from mapopt.search.convex import convex_prover
from mapopt.search.convex.form import convex_form
from tests.models import check_prover, seeds


def convex_model(seed):
    """A sum of squares of quantities in two digits, under rows and perhaps a conflict."""
    rng = np.random.default_rng(seed)
    model = Model()
    x = model.add_binaries(8)
    roots = np.kron(rng.normal(size=(rng.integers(2, 7), 4)), [1, rng.choice([1, 2, 0.7])])
    model.add_objective(x.quadratic(roots.T @ roots) + x.dot(rng.random(8) * (seed % 2)))
    model.add_implications(x.label()[1::2], x.label()[::2])
    model.add_constraints(rng.integers(0, 5, (1, 8)), x, str(rng.choice([">=", "=="])), rng.integers(3, 12))
    model.add_constraints(rng.normal(size=(1, 8)), x, "<=", 0.5)
    if seed % 3 == 0:
        model.add_conflicts([x.label()[[0, 4]]])
    return model


@pytest.mark.parametrize("seed", seeds(25))
def test_the_search_reaches_the_optimum_under_valid_bounds(seed):
    goal = Goal.of(Run(convex_model(seed)))
    prover = convex_prover(goal.graph)
    assert prover is not None
    if (labels := prover.advance(goal.cutoff, 10**6)) is not None:
        goal.offer(labels)
    check_prover(goal, pickle.loads(pickle.dumps(prover)))


def test_digits_are_recognised_as_quantities_with_the_same_costs():
    graph = Goal.of(Run(problems.portfolio(*problems.random_portfolio(5).market[:2], lots=12))).graph
    form, rng = convex_form(graph), np.random.default_rng(0)
    assert np.bincount(form.labels.group).tolist() == [13] * 5
    assert np.linalg.eigvalsh(form.matrix)[0] > 0
    for lots in rng.multinomial(12, [0.2] * 5, 10):
        labels = form.labels.take(13 * np.arange(5) + lots)
        cost = form.constant + labels.cost.sum() + labels.value @ form.matrix @ labels.value
        assert abs(cost - graph.cost(form.solution(labels.pattern))) <= form.error


def test_a_cost_that_is_far_from_convex_is_left_to_others():
    model = Model()
    x = model.add_binaries(6)
    model.add_objective(x.quadratic(5 - 4 * np.eye(6)))
    model.add_constraint(x.sum() == 3)
    assert convex_prover(Goal.of(Run(model)).graph) is None
