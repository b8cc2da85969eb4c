import numpy as np
import pytest

from mapopt.primal import LocalSearch
from tests.models import least_cost, random_graph


def random_labels(graph, rng):
    return (graph.nodes.start[:-1] + rng.integers(graph.nodes.sizes)).astype(np.int32)


def neighbours(graph, labels):
    for label, variable in enumerate(graph.nodes.owner):
        other = labels.copy()
        other[variable] = label
        yield other


@pytest.mark.parametrize("seed", range(150))
def test_polish_ends_at_a_feasible_local_optimum(seed):
    graph, rng = random_graph(seed), np.random.default_rng(seed)
    search = LocalSearch(graph, rng)
    for _ in range(3):
        start = random_labels(graph, rng)
        labels = search.polish(start, 1e7)
        if labels is None:
            assert graph.cost(start) == np.inf
        else:
            assert (
                graph.cost(labels)
                <= min(map(graph.cost, [start, *neighbours(graph, labels)])) + 1e-9
                < np.inf
            )


@pytest.mark.parametrize("seed", range(150))
def test_search_finds_the_optimum_of_a_small_graph(seed):
    graph = random_graph(seed)
    search, least = LocalSearch(graph, np.random.default_rng(seed)), least_cost(graph)
    costs = [graph.cost(labels) for _ in range(20) if (labels := search.advance(5e5)) is not None]
    assert costs == sorted(set(costs), reverse=True)
    assert min(costs, default=np.inf) == pytest.approx(least)
