import itertools
import math

import numpy as np
import pytest

import mapopt
from mapopt import InputError, problems
from mapopt.factors.restriction import restrict
from mapopt.goal import Goal
from mapopt.primal.permutations import swapping
from mapopt.run import Run
from mapopt.search.slots.board import find_board
from mapopt.search.slots.prover import slot_prover
from tests.models import seeds


def random_placement(seed):
    """Asymmetric, of either sign, with spare and forbidden locations, and a budget; and its least cost."""
    rng, count = np.random.default_rng(seed), 3 + seed % 4
    places = count + seed % 2
    flows = rng.integers(-2, 9, (count, count)) * (rng.random((count, count)) < 0.7) * rng.choice([1, np.pi])
    distances, rent = rng.integers(0, 9, (places, places)), rng.integers(0, 9, (count, places))
    costs = np.where(rng.random(rent.shape) < 0.1, np.inf, rng.integers(0, 20, rent.shape))
    problem, budget = problems.quadratic_assignment(flows, distances, costs), (4 + seed % 3 * 2) * count
    problem.add_rows([rent.size], rent, np.arange(rent.size), -np.inf, budget)
    ways, own = np.array(list(itertools.permutations(range(places), count))), np.arange(count)
    totals = (flows * distances[ways[:, :, None], ways[:, None]]).sum(axis=(1, 2)) + costs[own, ways].sum(
        axis=1
    )
    return problem, totals.min(where=rent[own, ways].sum(axis=1) <= budget, initial=np.inf)


@pytest.mark.parametrize("method", ["auto", "highs"])
def test_small_placements_equal_enumeration(method):
    for seed in seeds(12 if method == "auto" else 3):
        problem, best = random_placement(seed)
        result = mapopt.solve(problem, method, threads=1)
        assert result.status == ("optimal" if best < np.inf else "infeasible")
        assert (np.inf if result.objective is None else result.objective) == pytest.approx(best)


def test_the_prover_alone_is_exact_however_it_is_split():
    for seed in seeds(24):
        problem, best = random_placement(seed)
        whole = Goal.of(Run(problem))
        goal = whole.reduced(restrict(whole.graph, whole.graph.nodes.cost < np.inf).reduction)
        if not ((board := find_board(goal.graph)) and (prover := slot_prover(goal.graph, board))):
            continue
        provers = [prover]
        while provers := [prover for prover in provers if prover.bound < math.inf]:
            assert min(goal.cost, *(prover.bound for prover in provers)) <= best + 1e-9
            for prover in list(provers):
                if (labels := prover.advance(goal.cutoff, 3000)) is not None:
                    goal.offer(labels)
                provers += filter(None, [prover.split() if len(provers) < 3 else None])
        assert goal.cost == pytest.approx(best), seed


def test_swaps_alone_find_small_optima():
    for seed in 1, 2, 5, 7, 11:
        problem, best = random_placement(seed)
        goal = Goal.of(Run(problem))
        list(itertools.islice(swapping(goal, find_board(goal.graph)), 100))
        assert goal.cost == pytest.approx(best), seed


def test_a_solution_has_the_names_of_the_locations():
    names = {"facilities": ["lab", "ward"], "locations": ["east", "west", "annex"]}
    problem = problems.quadratic_assignment([[0, 5], [0, 0]], [[0, 9, 9], [9, 0, 9], [1, 9, 0]], **names)
    result = mapopt.solve(problem)
    assert (result.objective, result.solution) == (5, {"assignment": ["annex", "east"]})
    assert problem.table(result) == {"facility": ["lab", "ward"], "location": ["annex", "east"]}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((3, 3)), np.ones((2, 2))), "3 facilities do not fit in 2 locations"),
        ((np.ones((3, 2)), np.ones((3, 3))), "flows must form a square matrix"),
        ((np.ones((2, 2)), np.ones((2, 2)), np.ones(2)), "facilities by locations"),
        ((np.ones((2, 2)), np.full((2, 2), np.nan)), "distances must be finite"),
    ],
)
def test_bad_data_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        problems.quadratic_assignment(*arguments)
