import networkx as nx
import numpy as np
import pytest

from mapopt import problems
from mapopt.arrays import ints
from mapopt.factors.lowering import lower
from mapopt.search.conflicts import bitset_prover
from mapopt.search.conflicts.automorphisms import automorphisms
from mapopt.search.conflicts.packing import Packing
from tests.search.conflicts.graphs import every_cost


def lowered(model):
    return lower(model.content(), -1.0).graph


def symmetric_graph(seed):
    """Copies of a few nodes, turned by a cyclic group. Now and then a weight or a budget spoils that."""
    rng = np.random.default_rng(seed)
    copies = [2, 3, 4, 6, 8][seed % 5]
    kind, turn = np.divmod(rng.permutation(copies * (16 // copies)), copies)
    pattern = rng.random((9, 9, copies)) < rng.uniform(0.1, 0.3)
    graph = nx.Graph(
        pattern[kind[:, None], kind, (turn[:, None] - turn) % copies] & ~np.eye(len(kind), dtype=bool)
    )
    weight, use = rng.integers(1, 50, (2, 9))[:, kind]
    weight[0] += seed % 7 == 0
    use[0] += 20 * (seed % 4 == 0)
    nx.set_node_attributes(graph, dict(enumerate(weight.tolist())), "weight")
    model = problems.independent_set(graph, weight="weight")
    if seed % 2 == 0:
        model.add_constraint(model.x.dot(use) <= use.sum() // 4)
    return lowered(model)


@pytest.mark.parametrize("splitting", [False, True])
def test_a_solution_is_skipped_only_if_another_of_its_cost_is_returned(splitting):
    returned = existing = 0
    for seed in range(40):
        graph = symmetric_graph(seed)
        costs = np.sort(every_cost(graph))
        cutoff = costs[min(60, np.isfinite(costs).sum() - 1)] + 1e-9
        provers, found = [bitset_prover(graph, np.random.default_rng(seed))], []
        for prover in provers:
            while prover.bound < np.inf:
                if (labels := prover.advance(cutoff, 1)) is not None:
                    found.append(graph.cost(labels))
                if splitting and (other := prover.split()):
                    provers.append(other)
        assert set(found) == set(costs[costs <= cutoff])
        returned, existing = returned + len(found), existing + (costs <= cutoff).sum()
    assert returned < 0.7 * existing


@pytest.mark.parametrize(
    ("graph", "order"),
    [(nx.petersen_graph(), 120), (nx.frucht_graph(), 1), (nx.paley_graph(13).to_undirected(), 78)],
)
def test_the_permutations_found_generate_the_group(graph, order):
    conflicts = Packing.of(lowered(problems.independent_set(graph))).conflicts
    found = automorphisms(conflicts, np.ones((1, len(graph))), np.random.default_rng(0))
    group = [tuple(range(len(graph)))]
    for element in group:
        group += {tuple(image[ints(element)]) for image in found} - set(group)
    assert len(group) == order
