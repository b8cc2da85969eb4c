import numpy as np
import pytest

from mapopt import Model, problems
from mapopt.factors.lowering import lower
from mapopt.search.elimination import Elimination, elimination_prover
from mapopt.search.elimination.annealing import Annealing
from mapopt.search.elimination.plan import plan_order
from mapopt.search.elimination.planning import plan_work, plans
from mapopt.search.elimination.tabulation import tabulate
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


def sparse_graph(seed):
    rng, model = np.random.default_rng(seed), Model("max")
    sizes = rng.choice([2, 2, 3], 150)
    model.add_variables(sizes)
    for _ in range(90):
        scope = rng.choice(150, 3, replace=False)
        model.add_factor(scope, rng.normal(size=sizes[scope]))
    return graph_of(model)


@pytest.mark.parametrize("seed", range(3))
def test_annealing_mends_a_poor_order_and_keeps_the_optimum(seed):
    graph = sparse_graph(seed)
    sizes, factors = graph.nodes.sizes, tabulate(graph)
    sweep, greedy = plans(sizes, factors, 1 << 50, budget=0)
    order = Annealing(sizes, sweep).cool(400)
    assert sorted(order) == list(range(150))
    annealed = plan_order(sizes, factors, order, 1 << 30)
    assert plan_work(sizes, annealed) < plan_work(sizes, sweep) / 100
    costs = [
        graph.cost(*finish(Elimination(graph, plan, factors.values), work=10**9))
        for plan in (greedy, annealed)
    ]
    assert costs[0] == pytest.approx(costs[1])
