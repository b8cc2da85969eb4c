import numpy as np
import pytest

from mapopt import problems
from mapopt.factors.lowering import lower
from mapopt.search.elimination import elimination_prover
from tests.models import least_cost, random_graph


def finish(prover, cutoff=np.inf, work=1000):
    found = []
    while prover.bound < np.inf:
        found.append(prover.advance(cutoff, work))
    return [labels for labels in found if labels is not None]


def graph_of(model):
    return lower(model.content(), -1.0).graph


@pytest.mark.parametrize("seed", range(150))
def test_elimination_finds_the_optimum_of_every_kind_of_graph(seed):
    graph = random_graph(seed)
    least = least_cost(graph)
    costs = [graph.cost(labels) for labels in finish(elimination_prover(graph))]
    assert costs == pytest.approx([least] if least < np.inf else [])
    assert not finish(elimination_prover(graph), cutoff=least - 1e-6)


@pytest.mark.parametrize(("count", "labels"), [(13, 2), (8, 3)])
def test_messages_of_many_blocks_survive_any_pause(count, labels):
    graph = graph_of(problems.dense_random(count, labels=labels))
    least = least_cost(graph)
    for work in 1, 10**9:
        assert graph.cost(*finish(elimination_prover(graph), work=work)) == pytest.approx(least)


def test_a_grid_is_swept_at_its_own_width():
    assert elimination_prover(graph_of(problems.ising_grid(16)), max_entries=16 * 16 << 16)


def test_wide_graphs_and_long_rows_are_refused():
    assert elimination_prover(graph_of(problems.ising_grid(50))) is None
    assert elimination_prover(graph_of(problems.dense_random(80))) is None
    assert elimination_prover(graph_of(problems.random_knapsack(100))) is None
