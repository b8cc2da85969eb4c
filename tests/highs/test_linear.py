import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog

from mapopt import Model, problems, solve
from mapopt.factors.cliques import NO_CLIQUES
from mapopt.factors.lifting import Lifting
from mapopt.factors.lowering import lower
from mapopt.highs import lp_value
from tests.models import optimum, random_graph, random_model


def plain_lp(graph):
    """The local polytope of products and pairs, with a column for every label and entry."""
    start, owner, sizes = graph.nodes.start, graph.nodes.owner, graph.nodes.sizes
    edges = []
    for a, b, reward in zip(*graph.products, strict=True):
        table = np.zeros((2, 2))
        table[a - start[owner[a]], b - start[owner[b]]] = -reward
        edges.append((owner[a], owner[b], table))
    for u, v, offset in zip(*graph.pairs[:3], strict=True):
        edges.append((u, v, graph.pairs.values[offset:][: sizes[u] * sizes[v]].reshape(sizes[u], -1)))
    cost = np.concatenate([graph.nodes.cost, *(table.ravel() for *_, table in edges)])
    unit, first = np.eye(len(cost)), len(owner)
    rows = [unit[low:high].sum(axis=0) for low, high in itertools.pairwise(start)]
    for u, v, table in edges:
        joint = unit[first : (first := first + table.size)].reshape(*table.shape, -1)
        rows += [*(joint.sum(axis=1) - unit[start[u] : start[u + 1]])]
        rows += [*(joint.sum(axis=0) - unit[start[v] : start[v + 1]])]
    limits, bounds = np.arange(len(rows)) < len(sizes), [(0, float(each < np.inf)) for each in cost]
    answer = linprog(np.where(cost < np.inf, cost, 0), A_eq=rows, b_eq=limits, bounds=bounds)
    return graph.constant + answer.fun if answer.success else math.inf


@pytest.mark.parametrize("seed", range(30))
def test_the_value_is_that_of_the_local_polytope_with_edges_open_or_not(seed):
    graph = random_graph(seed, ["terms", "pairs"][: 1 + seed % 2])._replace(cliques=NO_CLIQUES)
    expected = pytest.approx(plain_lp(graph), abs=1e-9)
    assert lp_value(graph) == expected
    lifting = Lifting(graph)
    lifting.open_edges(*np.triu_indices(graph.variable_count, 1), graph.nodes.cost < np.inf)
    assert lp_value(lifting.graph) == expected


@pytest.mark.parametrize("scale", [1.0, 1e-9, 1e15])
def test_the_bound_is_valid(scale):
    for seed in range(50):
        model = random_model(seed, scale=scale)
        result, best = solve(model, "highs-lp"), optimum(model)
        if best is None:
            assert result.objective is None
            continue
        assert (1 if model.sense == "min" else -1) * (result.bound - best) <= 1e-12 * scale
        assert result.status != "optimal" or result.objective == pytest.approx(best, abs=1e-9 * scale)


@pytest.mark.parametrize("penalty", [1e13, 1e20, 1e90])
def test_a_huge_penalty_gives_the_value_of_a_forbidden_entry(penalty):
    def value(entry):
        model = problems.dense_random(5, labels=3)
        model.add_factor([0, 1], np.diag([entry if model.sense == "min" else -entry] * 3))
        return lp_value(lower(model.content(), 1.0 if model.sense == "min" else -1.0).graph)

    assert value(penalty) == pytest.approx(value(math.inf), rel=1e-9)


def test_only_the_baseline_covers_conflicts_by_cliques():
    model = Model("max")
    x = model.add_binaries(4)
    model.add_objective(x.sum())
    model.add_conflicts(list(itertools.combinations(x.label(1), 2)))
    assert lp_value(lower(model.content(), -1.0).graph) == pytest.approx(-2)
    assert solve(model, "highs-lp").bound == 1


def test_there_is_no_value_without_time():
    assert lp_value(random_graph(0, ["pairs"], size=40), 0.0) is None
