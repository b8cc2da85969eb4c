"""The invariants of the dual state, on random models of every kind, against enumeration."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mapopt import Model
from mapopt.dual.state import Dual
from mapopt.dual.updates import RULES
from mapopt.factors.lowering import lower
from tests.dual.accounts import assert_preserves_costs, costs_by_solution
from tests.models import PARTS, random_graph

quick = settings(derandomize=True, database=None, deadline=None, max_examples=40)
seeds = st.integers(0, 10_000)


def started(graph):
    dual = Dual(graph)
    dual.kill(np.zeros(0, np.int32))
    return dual


def assert_hard_sweeps_ascend(graph, rule):
    dual, least = started(graph), min(cost for _, cost in costs_by_solution(graph))
    dual.rule, bound = RULES[rule], dual.evaluate()[0]
    for _ in range(8 if least < math.inf else 0):
        dual.sweep()
        before, bound = bound, dual.evaluate()[0]
        assert before - 1e-9 <= bound <= least + 1e-11


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(60))
def test_a_hard_sweep_never_lowers_the_bound_nor_passes_the_optimum(rule, seed):
    assert_hard_sweeps_ascend(random_graph(seed, size=4), rule)


@pytest.mark.parametrize(("seed", "rule"), [(177, "mplp"), (590, "mplp++"), (1000, "mplp")])
def test_a_hard_sweep_ascends_with_a_repeated_need_and_on_tied_rows(seed, rule):
    assert_hard_sweeps_ascend(random_graph(seed, size=4), rule)


@quick
@given(seeds, st.sampled_from([1e-3, 1.0, 1e3]))
def test_any_dual_vector_gives_a_valid_bound_and_valid_reduced_costs(seed, spread):
    graph = random_graph(seed, size=4)
    dual = started(graph)
    dual.core.dual[:] = spread * np.random.default_rng(seed).normal(size=len(dual.core.dual))
    bound = dual.evaluate()[0]
    for labels, cost in costs_by_solution(graph):
        assert cost == math.inf or bound + dual.reduced[labels].max() <= cost + 1e-9 * spread + 1e-11


@pytest.mark.parametrize("temperature", [0.0, 0.3])
@pytest.mark.parametrize("part", [*PARTS, None])
def test_sweeps_preserve_the_cost_of_every_solution(part, temperature):
    for seed, rule in enumerate([*RULES.values()] * 2):
        dual = started(random_graph(seed, part and [part], size=4))
        dual.rule = rule
        if dual.evaluate()[0] < math.inf:
            dual.sweep(5, temperature)
        assert_preserves_costs(dual)


@quick
@given(seeds)
def test_opening_edges_keeps_the_bound_and_every_cost(seed):
    dual = started(random_graph(seed, ["terms", "pairs"], size=4))
    dual.sweep(3)
    before = dual.evaluate()[0]
    dual.open_edges(*np.array([[0, 1, 3], [1, 2, 0]], np.int32))
    assert dual.evaluate()[0] == pytest.approx(before, abs=1e-9)
    assert_preserves_costs(dual)


@quick
@given(seeds)
def test_the_smoothed_bound_is_below_the_bound_and_tends_to_it(seed):
    dual = started(random_graph(seed))
    dual.sweep(3, 0.5)
    (hard, warm), (_, cold) = dual.evaluate(0.5), dual.evaluate(1e-8)
    assert warm <= cold + 1e-9
    assert cold == pytest.approx(hard, abs=1e-6, rel=1e-9)


def test_a_copy_is_independent_and_a_vector_restores_the_state():
    dual = started(random_graph(3, ["terms", "pairs", "tables"]))
    saved, bound, twin = dual.vector.copy(), dual.evaluate()[0], dual.copy()
    dual.sweep(5)
    assert dual.evaluate()[0] > bound == twin.evaluate()[0]
    dual.restore(saved)
    assert dual.evaluate()[0] == bound


@pytest.mark.parametrize("seed", range(10))
def test_decoding_a_chain_after_one_sweep_is_optimal_despite_ties(seed):
    rng, model = np.random.default_rng(seed), Model()
    sizes = rng.integers(3, 6, 5)
    model.add_variables(sizes)
    for scope in ([link, link + 1][:: rng.choice([1, -1])] for link in range(4)):
        model.add_factor(scope, rng.integers(0, 3, sizes[scope]))
    graph = lower(model.content(), 1.0).graph
    dual = started(graph)
    dual.sweep()
    assert dual.evaluate()[0] == pytest.approx(graph.cost(dual.decode()), abs=1e-9)
