"""Every separator, on a small model that frustrates the plain relaxation, against enumeration."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest

import mapopt
from mapopt import problems
from mapopt.tighten import SEPARATORS, Cluster, Cycle
from mapopt.tighten.pool import IDLE_ROUNDS
from tests.dual.accounts import assert_preserves_costs, costs_by_solution
from tests.models import optimum, random_model


def ring(length, labels, seed):
    """Edges that want their ends equal, but for one that wants them shifted by a label."""
    rng, model = np.random.default_rng(seed), mapopt.Model()
    x = model.add_variables([labels] * length)
    model.add_factors(x.index, 0.05 * rng.random((length, labels)))
    for first, second in itertools.pairwise([*range(length), 0]):
        wanted = np.roll(np.eye(labels), first == 0, axis=1)
        model.add_factor([first, second], (1 + rng.random()) * (1 - wanted) + 0.05 * rng.random(wanted.shape))
    return model


def independent_set(graph, seed):
    nx.set_node_attributes(graph, dict(enumerate(1 + 0.1 * np.random.default_rng(seed).random(9))), "weight")
    return problems.independent_set(graph)


def budgeted(seed):
    rng = np.random.default_rng(seed)
    return problems.knapsack(rng.random(6), 2 + rng.random(6), 7.5, np.triu(1 + rng.random((6, 6)), 1))


FRUSTRATED = {
    "binary triangle": ("triplets", lambda seed: ring(3, 2, seed)),
    "triangle": ("triplets", lambda seed: ring(3, 4, seed)),
    "square by a new edge": ("triplets", lambda seed: ring(4, 3, seed)),
    "square": ("squares", lambda seed: ring(4, 3, seed)),
    "binary ring": ("cycles", lambda seed: ring(7, 2, seed)),
    "ring": ("cycles", lambda seed: ring(5, 3, seed)),
    "clique": ("cliques", lambda seed: independent_set(nx.complete_graph(5), seed)),
    "odd hole": ("odd-cycles", lambda seed: independent_set(nx.cycle_graph(7), seed)),
    "budget": ("row-products", budgeted),
}


def warmed(model, separators):
    relaxation = mapopt.Relaxation(model, separators=separators)
    for temperature in 0.3, 0.1, 0.03:
        relaxation.sweep(60, temperature * relaxation.beliefs.scale)
    return relaxation


def dual_of(relaxation):
    return relaxation._relaxer.ascent.dual


def assert_valid(cuts, beliefs):
    feasible = [labels for labels, cost in costs_by_solution(beliefs.graph) if cost < math.inf]
    chosen = np.array([beliefs.graph.nodes.chosen(labels) for labels in feasible])
    for cut in cuts:
        cut.check(beliefs)
        assert cut.score <= cut.gain(beliefs) + 1e-12
        if feasible and not isinstance(cut, Cluster):
            label, partner, weight, upper = cut.inequality(beliefs)
            assert ((chosen[:, label] & chosen[:, partner]) @ weight).max() <= upper + 1e-9


def test_every_separator_has_a_frustrated_model():
    assert {name for name, _ in FRUSTRATED.values()} == set(SEPARATORS)


@pytest.mark.parametrize("case", FRUSTRATED)
@pytest.mark.parametrize("seed", range(2))
def test_a_separator_finds_valid_cuts_that_tighten_the_bound(case, seed):
    name, build = FRUSTRATED[case]
    model = build(seed)
    relaxation, sign = warmed(model, name), 1 if model.sense == "min" else -1
    plain, before, cuts = relaxation.exact_lp(), relaxation.bound, SEPARATORS[name](relaxation.beliefs)
    assert cuts
    assert_valid(cuts, relaxation.beliefs)
    relaxation.add(*cuts)
    assert sign * relaxation.bound >= sign * before - 1e-9
    for temperature in 0.0, 0.05:
        relaxation.sweep(3, temperature)
        assert_preserves_costs(dual_of(relaxation))
    relaxation.pursue()
    assert sign * plain + 1e-3 < sign * relaxation.result.bound <= sign * optimum(model) + 1e-9


@pytest.mark.parametrize("seed", range(40))
def test_cuts_cut_off_no_solution_of_a_random_model(seed):
    model = random_model(seed, ["terms", "pairs", "conflicts", "rows"][: 2 + seed % 3], size=5)
    relaxation = warmed(model, list(SEPARATORS))
    for _ in range(2):
        beliefs = relaxation.beliefs
        assert_valid([cut for separator in SEPARATORS.values() for cut in separator(beliefs)], beliefs)
        relaxation.tighten()
        relaxation.sweep(10, 0.05)
        assert_preserves_costs(dual_of(relaxation))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("shape", ["triplet", "coarse", "square"])
def test_one_sweep_gains_at_least_the_score_of_a_cluster(shape, seed):
    relaxation = mapopt.Relaxation(problems.dense_random(5, labels=3, seed=seed), update="mplp")
    before = relaxation.sweep(seed * 3)
    cluster = Cluster(
        range(3 + (shape == "square")), [[0, 1, 1], [0, 1, 0], [0, 1, 2]] * (shape == "coarse") or None
    )
    relaxation.add(cluster)
    assert before - relaxation.sweep() >= cluster.score - 1e-9


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_the_score_of_a_cycle_is_a_lower_limit_of_its_gain(labels, seed):
    relaxation = mapopt.Relaxation(ring(5, labels, seed))
    before = relaxation.sweep(20)
    cycle = Cycle(relaxation.beliefs.start[:-1].tolist(), [True, False, False, False, False])
    relaxation.add(cycle)
    assert cycle.score > 0 or labels > 2
    assert relaxation.exact_lp() - before >= cycle.score - 1e-9


def test_a_cluster_over_large_domains_is_coarsened_and_gains_its_score():
    relaxation = mapopt.Relaxation(problems.dense_random(8, labels=9, seed=1))
    before = relaxation.sweep(50)
    cluster = SEPARATORS["triplets"](relaxation.beliefs)[0]
    assert max(cluster.shape(relaxation.beliefs)) < 9
    relaxation.add(cluster)
    assert before - relaxation.exact_lp() >= cluster.score > 0


def test_slack_cuts_are_dropped_and_needed_ones_stay():
    model = ring(5, 2, 0)
    far = model.add_variables([3, 3, 3]).index  # these share no edge, so a cluster over them is idle
    model.add_factors(far, np.arange(9.0).reshape(3, 3))
    relaxation = mapopt.Relaxation(model, separators=[])
    labels, flags = [0, 2, 4, 6, 8], np.eye(5, dtype=bool).tolist()
    needed, idle = Cycle(labels, flags[0]), [Cycle(labels, flags[2]), Cluster(far.tolist())]
    relaxation.add(needed, *idle)
    relaxation.sweep(3)
    pool = relaxation._relaxer.pursuit.pool
    before = dual_of(relaxation).evaluate()[0]
    assert [pool.drop_slack() for _ in range(IDLE_ROUNDS)] == [False] * (IDLE_ROUNDS - 1) + [True]
    assert relaxation.cuts == [needed]
    assert dual_of(relaxation).evaluate()[0] >= before - 1e-9
    assert_preserves_costs(dual_of(relaxation))
