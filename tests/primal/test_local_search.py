import numpy as np
import pytest

from mapopt import Model
from mapopt.factors.lowering import lower
from mapopt.primal import LocalSearch
from tests.models import least_cost, random_graph

KINDS = [None, None, None, ["conflicts"], ["choices"]]


def graph_of(seed):
    parts = KINDS[seed % len(KINDS)]
    return random_graph(seed, parts, binary=True if parts else None)


def random_labels(graph, rng):
    return (graph.nodes.start[:-1] + rng.integers(graph.nodes.sizes)).astype(np.int32)


def neighbours(graph, labels):
    for label, variable in enumerate(graph.nodes.owner):
        other = labels.copy()
        other[variable] = label
        yield other


def knapsack(count, exact=False):
    rng, model = np.random.default_rng(0), Model("max")
    taken = model.add_variables(np.full(count, 2)).label(1)
    value, weight = rng.integers(1, 1000, (2, count)).astype(float)
    weight = np.ones(count) if exact else weight
    limit = weight.sum() // 4
    model.add_terms(value, taken)
    model.add_rows([count], weight, taken, limit if exact else -np.inf, limit)
    order = np.argsort(weight / value)
    return lower(model.content(), -1.0).graph, -value[order][weight[order].cumsum() <= limit].sum()


@pytest.mark.parametrize("seed", range(150))
def test_polish_ends_at_a_feasible_local_optimum(seed):
    graph, rng = graph_of(seed), np.random.default_rng(seed)
    search = LocalSearch(graph, rng)
    for _ in range(3):
        start = random_labels(graph, rng)
        labels = search.polish(start, 1e7)
        if labels is None:
            assert graph.cost(start) == np.inf
        else:
            assert graph.cost(labels) <= min(map(graph.cost, neighbours(graph, labels))) + 1e-9 < np.inf


@pytest.mark.parametrize("seed", range(150))
def test_search_finds_the_optimum_of_a_small_graph_and_returns_only_improvements(seed):
    graph = graph_of(seed)
    search, least = LocalSearch(graph, np.random.default_rng(seed)), least_cost(graph)
    costs = [graph.cost(labels) for _ in range(20) if (labels := search.advance(5e5)) is not None]
    assert costs == sorted(set(costs), reverse=True)
    assert min(costs, default=np.inf) == pytest.approx(least)


@pytest.mark.parametrize("seed", range(40))
def test_the_elite_are_feasible_distinct_and_in_order_whatever_the_hints(seed):
    graph, rng = graph_of(seed), np.random.default_rng(seed)
    search, size = LocalSearch(graph, rng), len(graph.nodes.cost)
    for _ in range(5):
        belief = np.where(rng.random(size) < 0.3, np.inf, rng.normal(size=size))
        search.guide(belief, rng.normal(size=len(graph.rows.lower)))
        search.suggest(random_labels(graph, rng))
        search.advance(1e6)
        search.polish(random_labels(graph, rng), 0)
    costs = [graph.cost(labels) for labels in search.elite]
    assert costs == sorted(costs)
    assert np.isfinite(costs).all()
    assert len({labels.tobytes() for labels in search.elite}) == len(costs)
    assert bool(costs) == (least_cost(graph) < np.inf)


def test_a_seed_repeats():
    graph, _ = knapsack(300)
    searches = [LocalSearch(graph, np.random.default_rng(1)) for _ in range(2)]
    for search in searches:
        search.advance(1e7)
    assert np.array_equal(*(search.elite for search in searches))


@pytest.mark.parametrize("exact", [False, True])
def test_polish_comes_close_to_the_greedy_filling_of_a_long_row(exact):
    graph, greedy = knapsack(20_000, exact)
    labels = LocalSearch(graph, np.random.default_rng(0)).polish(graph.nodes.cheapest(), 1e9)
    assert graph.cost(labels) <= 0.995 * greedy


@pytest.mark.parametrize("seed", range(10))
def test_huge_costs_do_not_hide_small_ones(seed):
    rng, model = np.random.default_rng(seed), Model()
    model.add_variables(np.full(6, 3))
    for _ in range(9):
        table = np.where(rng.random((3, 3)) < 0.15, 1e18, rng.random((3, 3)))
        model.add_factor(rng.choice(6, 2, replace=False), table)
    graph = lower(model.content(), 1.0).graph
    search = LocalSearch(graph, rng)
    search.advance(1e7)
    assert graph.cost(search.elite[0]) == pytest.approx(least_cost(graph))
