import numpy as np
import pytest

from mapopt.search.conflicts import bitset_prover, bitset_search
from tests.models import least_cost, random_graph
from tests.search.conflicts.graphs import best_set, conflict_graph, every_cost

MARGIN = 1e-9


@pytest.fixture(params=[False, True], ids=["whole", "compacting"])
def _either_way(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(bitset_search, "COMPACTING_WORK", (0, 0))


def minimise(graph, prover):
    best = np.inf
    while prover.bound < np.inf:
        if (labels := prover.advance(best - MARGIN, 10_000)) is not None:
            assert graph.cost(labels) < best
            best = graph.cost(labels)
    return best


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("splitting", [False, True])
def test_each_solution_within_the_cutoff_comes_once_and_the_bound_always_holds(splitting):
    for seed in range(80):
        graph = conflict_graph(seed, 13, 2 + seed % 5, rows=seed % 3)
        costs = np.sort(every_cost(graph))
        cutoff = costs[min(seed % 7, np.isfinite(costs).sum() - 1)] + MARGIN
        provers, found = [bitset_prover(graph)], []
        for prover in provers:
            bound = -np.inf
            while (bound := max(bound, prover.bound)) < np.inf:
                if (labels := prover.advance(cutoff, 1)) is not None:
                    assert bound - MARGIN <= graph.cost(labels) <= cutoff
                    found.append(tuple(labels))
                if splitting and (other := prover.split()):
                    provers.append(other)
        assert len(found) == len(set(found)) == (costs <= cutoff).sum()


def test_it_finds_the_optimum_of_graphs_of_several_words():
    for seed in range(40):
        count = [30, 70, 130][seed % 3]
        graph = conflict_graph(seed, count, count * {30: 0.15, 70: 0.45, 130: 0.7}[count])
        assert minimise(graph, bitset_prover(graph)) == pytest.approx(graph.cost(best_set(graph)))


def test_any_graph_is_either_refused_or_solved():
    solved = 0
    for seed in range(300):
        graph = random_graph(
            seed, [None, ["conflicts"], ["conflicts", "rows"]][seed % 3], binary=seed % 4 > 0
        )
        if prover := bitset_prover(graph):
            assert minimise(graph, prover) == pytest.approx(least_cost(graph))
            solved += 1
    assert solved > 40


def test_dead_labels_are_never_taken():
    solved = 0
    for seed in range(40):
        graph = conflict_graph(seed, 9, 2, rows=seed % 2)
        graph = graph.with_costs(np.where(np.arange(18) == seed % 18, np.inf, graph.nodes.cost))
        if prover := bitset_prover(graph):
            assert minimise(graph, prover) == pytest.approx(least_cost(graph))
            solved += 1
    assert solved > 20
