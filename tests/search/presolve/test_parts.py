import numpy as np
import pytest

from mapopt import Model
from mapopt.factors.lowering import lower
from mapopt.search.presolve import combine, components
from tests.models import PARTS, least_cost, random_graph, solutions


@pytest.mark.parametrize("kind", PARTS)
def test_the_costs_of_the_parts_add_up_to_the_whole(kind):
    split = 0
    for seed in range(30):
        graph = random_graph(seed, [kind], size=6)
        if parts := components(graph):
            split += 1
            best = [min(solutions(part.graph), key=part.graph.cost) for part in parts]
            total = sum(part.graph.cost(labels) for part, labels in zip(parts, best, strict=True))
            assert total == pytest.approx(least_cost(graph))
            assert graph.cost(combine(parts, best)) == pytest.approx(total)
    assert split


def chains(count, length):
    model = Model()
    label = model.add_variables(np.full(count * length, 2)).label(1).reshape(count, length)
    model.add_terms(np.ones(count * (length - 1)), label[:, 1:].ravel(), label[:, :-1].ravel())
    return lower(model.content(), 1.0).graph


def test_a_connected_graph_has_no_parts():
    assert components(chains(1, 50)) is None


def test_many_components_are_bundled():
    parts = components(chains(500, 10))
    assert 1 < len(parts) < 40
    assert (sum(part.free.astype(int) for part in parts) == 1).all()
