import itertools

import numpy as np
import pytest

import mapopt
from mapopt import problems
from mapopt.goal import Goal
from mapopt.primal import expansion
from mapopt.primal.expansion import Expansion, expandable
from mapopt.run import Run

DISTANCE = np.abs(np.subtract.outer(np.arange(5.0), np.arange(5.0)))
METRICS = {"potts": DISTANCE.clip(max=1), "linear": DISTANCE.clip(max=2.5)}


def started(seed, table, scale=1.0, forbidding=0.0):
    """A goal of seven variables with a random incumbent."""
    rng, model = np.random.default_rng(seed), mapopt.Model()
    x, start = model.add_variables([5] * 7), rng.integers(0, 5, 7)
    costs = scale * rng.normal(size=(7, 5))
    costs[(rng.random((7, 5)) < forbidding) & (np.arange(5) != start[:, np.newaxis])] = np.inf
    model.add_factors(x.index, costs)
    for edge in rng.permutation(list(itertools.combinations(range(7), 2)))[:11]:
        model.add_factor(rng.permutation(edge), scale * rng.random() * table)
    goal = Goal.of(Run(model))
    goal.offer(x.label(start).astype(np.int32))
    return goal


def best_mixture(goal, proposal):
    masks = itertools.product([False, True], repeat=len(proposal))
    return min(goal.graph.cost(np.where(mask, proposal, goal.labels)) for mask in masks)


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize(("scale", "forbidding"), [(1.0, 0.0), (1e-9, 0.3), (1e12, 0.3)])
@pytest.mark.parametrize("seed", range(4))
def test_an_expansion_on_a_metric_is_the_best_of_its_moves(name, scale, forbidding, seed):
    goal = started(seed, METRICS[name], scale, forbidding)
    proposal = (goal.graph.nodes.start[:-1] + seed).astype(np.int32)
    best = best_mixture(goal, proposal)
    Expansion(goal).fuse(proposal)
    assert goal.cost == pytest.approx(best, abs=1e-6 * scale)


@pytest.mark.parametrize("seed", range(10))
def test_a_move_on_any_tables_is_never_for_the_worse(seed):
    rng = np.random.default_rng(seed)
    goal = started(seed, DISTANCE**2 if seed % 2 else rng.normal(size=(5, 5)))
    proposal = (goal.graph.nodes.start[:-1] + rng.integers(0, 5, 7)).astype(np.int32)
    switching, _ = expansion.best_move(goal.graph, goal.labels, np.arange(7), proposal)
    assert goal.graph.cost(np.where(switching, proposal, goal.labels)) <= goal.cost + 1e-7


@pytest.mark.parametrize("most_free", [2, 100])
def test_a_cycle_improves_and_proposes_only_labels_within_reach(most_free, monkeypatch):
    monkeypatch.setattr(expansion, "MOST_FREE", most_free)
    goal = started(0, METRICS["linear"])
    before, cost = goal.labels, goal.cost
    assert len(list(Expansion(goal).cycle(np.arange(35.0) % 5, reach=1))) == 5
    assert goal.cost < cost
    assert (goal.labels[goal.labels != before] % 5 <= 1).all()


def test_only_pairs_that_favour_agreement_are_expandable():
    constrained = problems.potts_grid(4)
    constrained.add_rows([2], [1, 1], [0, 4], 0, 1)
    others = problems.potts_grid(4, attractive=False), problems.dense_random(6), constrained
    assert [expandable(Goal.of(Run(model)).graph) for model in (problems.potts_grid(4), *others)] == [
        1,
        0,
        0,
        0,
    ]
