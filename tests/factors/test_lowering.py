import numpy as np
import pytest

from mapopt.factors.lowering import lower
from mapopt.factors.restriction import restrict
from tests.models import optimum, random_graph, random_model, solutions


@pytest.mark.parametrize("seed", range(150))
def test_lowering_keeps_every_cost_and_the_optimum(seed):
    model = random_model(seed)
    sign = 1.0 if model.sense == "min" else -1.0
    graph, expand = lower(model.content(), sign)
    constant, found = model.content().constants().sum(), []
    for labels in solutions(graph):
        cost = graph.cost(labels)
        if cost < np.inf:
            assert model.evaluate(expand(labels)) == pytest.approx(sign * cost + constant)
            found.append(cost)
    assert optimum(model) == (pytest.approx(sign * min(found) + constant) if found else None)


@pytest.mark.parametrize("seed", range(150))
def test_restriction_keeps_exactly_the_solutions_over_its_labels(seed):
    graph = random_graph(seed)
    alive = np.random.default_rng(seed).random(len(graph.nodes.cost)) < 0.9
    smaller = restrict(graph, alive)
    before = {tuple(each): graph.cost(each) for each in solutions(graph) if alive[each].all()}
    after = {tuple(smaller.expand(each)): smaller.graph.cost(each) for each in solutions(smaller.graph)}
    finite = [{key: cost for key, cost in costs.items() if cost < np.inf} for costs in (before, after)]
    assert finite[1] == pytest.approx(finite[0])
