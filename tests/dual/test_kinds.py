"""Each special kind of factor against the plain table that it stands for."""

import numpy as np
import pytest

import mapopt
from mapopt import problems
from mapopt.dual.state import Dual
from mapopt.factors.graph import Graph
from mapopt.factors.lowering import lower
from mapopt.factors.pairs import PADDING, Pairs
from mapopt.highs import lp_value
from mapopt.model.storage import Factors
from tests.models import PARTS, random_graph, random_model, solutions


def converged(graph):
    dual = Dual(graph)
    dual.kill(np.zeros(0, np.int32))
    for temperature in 0.5 ** np.arange(24):
        dual.sweep(300, temperature)
    return dual.evaluate()[0]


def with_plain_table(graph):
    """The same nodes, with all the factors as one table over all the variables."""
    free, count = graph.with_costs(np.zeros(len(graph.nodes.cost))), graph.variable_count
    values = np.array([free.cost(labels) for labels in solutions(graph)])
    table = Factors(np.array([0, count]), np.arange(count, dtype=np.int32), np.zeros(1, np.int64), values)
    return Graph(graph.nodes, tables=table)


def one_factor(kind, rng):
    """Five binaries under a factor whose relaxation is exact."""
    model = mapopt.Model()
    x = model.add_binaries(5)
    model.add_terms(rng.normal(size=5) * 2 - (kind != "choices"), x.label(1))
    if kind == "products":
        model.add_factor([1, 3], rng.normal(size=(2, 2)) * 3)
    elif kind == "cliques":
        model.add_conflicts([x.label(0) + rng.integers(0, 2, 5)])
    elif kind == "rows":
        model.add_constraints(np.ones((1, 5)), x, rng.choice(["<=", ">=", "=="]), [rng.integers(1, 5)])
    else:
        customer = model.add_variables([6])
        model.add_factors(customer.index, rng.random((1, 6)) * 5)
        model.add_implications(customer.label(0) + np.arange(5), x.label(1))
    return lower(model.content(), 1.0).graph


@pytest.mark.parametrize("kind", ["products", "cliques", "choices", "rows"])
@pytest.mark.parametrize("seed", range(4))
def test_a_kind_has_the_lp_value_and_the_dual_value_of_its_plain_table(kind, seed):
    graph = one_factor(kind, np.random.default_rng(seed))
    plain = with_plain_table(graph)
    assert graph.kinds <= {kind}
    values = lp_value(graph), lp_value(plain), converged(graph), converged(plain)
    assert values == pytest.approx([min(map(graph.cost, solutions(graph)))] * 4, abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_products_dense_pairs_and_links_have_one_value_on_a_frustrated_graph(seed):
    graph = random_graph(seed, ["terms"], binary=True, size=8)
    first, second, reward = graph.products
    values = np.zeros(4 * len(reward) + PADDING)
    values[4 * np.arange(len(reward)) + 2 * (first % 2) + second % 2] = -reward
    pairs = Pairs(first // 2, second // 2, 4 * np.arange(len(reward)), values)
    dense, opened = Graph(graph.nodes, graph.constant, pairs=pairs), Dual(graph)
    opened.open_edges(pairs.first, pairs.second)
    assert opened.graph.kinds == {"links"}
    for each in graph, dense, opened.graph:
        assert (lp_value(each), converged(each)) == pytest.approx([lp_value(graph)] * 2, abs=1e-4)


def assert_lp_is_reached(model):
    result, value = mapopt.solve(model, "lp"), mapopt.Relaxation(model).exact_lp()
    if result.status not in ("optimal", "infeasible"):  # a proof ends the run early
        assert (value - result.bound) * (1 if model.sense == "min" else -1) <= 1e-5 * max(1, abs(value))


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("seed", range(5))
def test_lp_reaches_the_exact_lp_on_every_kind(part, seed):
    assert_lp_is_reached(random_model(seed, ["terms", part], size=9))


@pytest.mark.parametrize("seed", range(100))
def test_lp_reaches_the_exact_lp_on_mixed_kinds(seed):
    assert_lp_is_reached(random_model(seed))


@pytest.mark.parametrize("mixed_signs", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_lp_reaches_the_exact_lp_with_five_multipliers(mixed_signs, seed):
    assert_lp_is_reached(
        problems.random_knapsack(25, rows=5, pair_density=0.5, mixed_signs=mixed_signs, seed=seed)
    )
