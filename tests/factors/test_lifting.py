import numpy as np
import pytest

from mapopt.factors.lifting import Lifting
from tests.models import lifted_solution, random_graph, solutions


@pytest.mark.parametrize("seed", range(60))
def test_lifting_keeps_every_cost(seed):
    graph = random_graph(seed, size=4)
    lifting = Lifting(graph)
    lifting.open_edges(np.array([0, 2, 3]), np.array([1, 1, 0]), graph.nodes.cost < np.inf)
    assert lifting.graph.rows.linear
    assert not lifting.graph.tables
    for labels in solutions(graph):
        lifted = lifted_solution(lifting.graph, labels)
        assert (np.inf if lifted is None else lifting.graph.cost(lifted)) == pytest.approx(graph.cost(labels))
