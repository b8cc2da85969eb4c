import itertools

import networkx as nx
import numpy as np
import pytest

import mapopt
from mapopt import InputError, problems
from mapopt.cutting.screened import Screened
from mapopt.cutting.tours import TourSearch
from mapopt.goal import Goal
from mapopt.run import Run
from tests.models import seeds


def random_distances(seed, count):
    """Whole or real, of either sign, symmetric or not, and perhaps with roads missing."""
    rng = np.random.default_rng(seed)
    distances = rng.integers(-3, 20, (count, count)) * rng.choice([1, 1, np.pi, 1e9])
    ring = np.roll(np.eye(count, dtype=bool), 1, axis=1)
    distances[(rng.random((count, count)) < rng.choice([0, 0.3])) & ~ring & ~ring.T] = np.inf
    return distances if rng.random() < 0.3 else np.maximum(distances, distances.T)


def length(matrix, tour):
    return matrix[tour, np.roll(tour, -1)].sum()


def test_small_tours_equal_enumeration_under_side_constraints():
    for seed in seeds(30):
        rng, count = np.random.default_rng(seed), 3 + seed % 6
        problem = problems.tsp(distances := random_distances(seed, count))
        tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, count))])
        legs = tours, np.roll(tours, -1, axis=1)
        toll = np.zeros((count, count))
        toll[problem.edges[:2]] = rng.integers(0, 9, len(problem.x))
        paid, budget = (toll if problem.directed else toll + toll.T)[legs].sum(axis=1), (3 + seed % 3) * count
        problem.add_constraint(problem.x.dot(toll[problem.edges[:2]]) <= budget)
        best, result = (
            distances[legs].sum(axis=1).min(where=paid <= budget, initial=np.inf),
            mapopt.solve(problem),
        )
        assert result.status == ("optimal" if best < np.inf else "infeasible"), seed
        if result.solution:
            assert result.objective == pytest.approx(best) == length(distances, result.solution["tour"])


def test_branch_and_cut_agrees_with_highs():
    for seed in seeds(6):
        problem = problems.tsp(random_distances(seed, 14)) if seed % 2 else problems.random_tsp(22, seed=seed)
        if seed % 3 == 0:
            problem.add_constraint(problem.x.dot(np.arange(len(problem.x)) % 7) <= 2 * len(problem.nodes))
        ours, baseline = (mapopt.solve(problem, method, threads=1) for method in ("auto", "highs"))
        assert ours.status == baseline.status == "optimal"
        assert ours.objective == pytest.approx(baseline.objective, rel=1e-9)


@pytest.mark.parametrize("asymmetric", [False, True])
def test_moves_alone_come_near_the_optimum(asymmetric):
    problem = problems.random_tsp(30 if asymmetric else 60, asymmetric=asymmetric)
    goal = Screened(Goal.of(Run(problem)))
    list(itertools.islice(TourSearch(goal, problem.circuit).steps(), 40))
    assert goal.cost <= (1.1 if asymmetric else 1.005) * mapopt.solve(problem).objective


def test_moves_alone_meet_a_budget_and_a_hidden_row():
    problem = problems.random_tsp(40)
    free, toll = mapopt.solve(problem), np.random.default_rng(0).integers(0, 10, len(problem.x))
    problem.add_constraint(problem.x.dot(toll) <= 100)
    problem.add_lazy_constraints(lambda point: problem.edge(*free.solution["tour"][:2]) <= 0)
    goal = Screened(Goal.of(Run(problem)))
    list(itertools.islice(TourSearch(goal, problem.circuit).steps(), 60))
    assert free.objective < goal.cost < 1.5 * free.objective


def test_a_graph_keeps_its_names_and_its_directions():
    roads = nx.DiGraph([("a", "c"), ("c", "b"), ("b", "a"), ("a", "b")])
    result = mapopt.solve(problem := problems.tsp(roads))
    assert (result.objective, result.solution) == (3, {"tour": ["a", "c", "b"]})
    assert problem.table(result) == {"from": ["a", "c", "b"], "to": ["c", "b", "a"], "distance": [1, 1, 1]}
    with pytest.raises(InputError, match="no edge from 'c' to 'a'"):
        problem.edge("c", "a")


def test_a_graph_without_a_circuit_is_proved_infeasible():
    assert mapopt.solve(problems.tsp(nx.petersen_graph())).status == "infeasible"


def test_the_next_best_tours_are_tours():
    problem = problems.random_tsp(6)
    tours = [(0, *rest) for rest in itertools.permutations(range(1, 6)) if rest[0] < rest[-1]]
    listed = [each.objective for each in mapopt.solve(problem, k_best=4).alternatives]
    assert listed == sorted(length(problem.distances, tour) for tour in tours)[:4]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "needs distances or coordinates"),
        ({"distances": np.ones((3, 4))}, "square matrix"),
        ({"distances": np.ones((2, 2))}, "three cities or more"),
        ({"distances": np.full((3, 3), np.nan)}, "must be finite"),
        ({"distances": nx.path_graph("abcd")}, "city 'a' has fewer than two roads"),
        ({"distances": nx.DiGraph(["ab", "bc", "cb"])}, "city 'a' has no road in"),
        ({"coordinates": np.zeros((10**6, 2))}, "cities are more than the limit"),
        ({"coordinates": np.eye(3), "cities": "aab"}, "two cities are named 'a'"),
    ],
)
def test_bad_data_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        problems.tsp(**arguments)
