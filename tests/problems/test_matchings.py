import networkx as nx
import numpy as np
import pytest

import mapopt
from mapopt import InputError, problems
from tests.models import seeds


def random_graph(seed, count=40):
    rng, graph = np.random.default_rng(seed), nx.gnp_random_graph(count, [0.08, 0.15, 0.5][seed % 3], seed)
    weights = [
        np.ones,
        lambda size: rng.integers(-5, 30, size),
        rng.random,
        lambda size: 100 + rng.random(size),
    ]
    nx.set_edge_attributes(
        graph, dict(zip(graph.edges, weights[seed % 4](len(graph.edges)), strict=True)), "weight"
    )
    return graph


def weight(graph, pairs):
    return sum(graph.edges[pair]["weight"] for pair in pairs)


def test_matchings_weigh_what_networkx_finds():
    for seed in seeds(16):
        graph = random_graph(seed, 40 + seed % 5)
        result = mapopt.solve(problems.matching(graph), threads=1)
        assert result.status == "optimal"
        assert nx.is_matching(graph, set(result.solution["matching"]))
        assert result.objective == pytest.approx(weight(graph, nx.max_weight_matching(graph)), rel=1e-9)


def test_a_lightest_perfect_matching_is_what_networkx_finds():
    points = np.random.default_rng(0).random((40, 2))
    graph = nx.from_numpy_array(np.hypot(*(points[:, None] - points).T))
    result = mapopt.solve(problems.matching(graph, perfect=True, sense="min"))
    assert result.objective == pytest.approx(weight(graph, nx.min_weight_matching(graph)), rel=1e-9)


def test_two_odd_cliques_have_no_perfect_matching():
    graph = nx.disjoint_union(nx.complete_graph(15), nx.complete_graph(17))
    assert mapopt.solve(problems.matching(graph, perfect=True)).status == "infeasible"


def test_side_constraints_give_what_highs_finds():
    for seed in seeds(4):
        problem, rng = problems.matching(random_graph(3 * seed + 1, 30)), np.random.default_rng(seed)
        problem.add_constraint(problem.x.dot(rng.integers(1, 20, len(problem.x))) <= 70)
        problem.add_conflicts(problem.x.label()[rng.integers(0, len(problem.x), (5, 2))])
        ours, baseline = (mapopt.solve(problem, method, threads=1) for method in ("auto", "highs"))
        assert ours.status == baseline.status == "optimal"
        assert ours.objective == pytest.approx(baseline.objective, rel=1e-9)


def test_loops_are_never_taken_and_parallel_edges_count_once():
    graph = nx.MultiGraph([("a", "a", {"weight": 9}), ("a", "b", {"weight": 2}), ("b", "a", {"weight": 3})])
    graph.add_edge("b", "c")
    result = mapopt.solve(problem := problems.matching(graph))
    assert problem.table(result) == {"node": ["a"], "partner": ["b"], "weight": [3]}
    problem.add_constraint(problem.edge("b", "a") == 0)
    assert mapopt.solve(problem).solution == {"matching": [("b", "c")]}
    assert mapopt.solve(problems.matching(nx.empty_graph(3))).solution == {"matching": []}


@pytest.mark.parametrize(
    ("graph", "cause"),
    [(nx.path_graph(3), "even number of nodes"), (nx.empty_graph("ab"), "'a' has no neighbour")],
)
def test_an_impossible_perfect_matching_is_refused_with_its_cause(graph, cause):
    with pytest.raises(InputError, match=cause):
        problems.matching(graph, perfect=True)
