import itertools

import networkx as nx
import numpy as np

from mapopt import problems
from mapopt.goal import Goal
from mapopt.primal.transversals import may_suit, transversals
from mapopt.run import Run
from tests.models import random_graph
from tests.search.conflicts.graphs import best_set


def planted(seed, parts, values, density):
    """Cliques with random conflicts between them, which spare one node of each."""
    rng = np.random.default_rng(seed)
    part, value = np.divmod(rng.permutation(parts * values), values)
    clash = (rng.random((len(part), len(part))) < density) & (value[:, None] + value > 0)
    return nx.Graph(np.triu(clash | (part[:, None] == part), 1))


def searched(graph, slices):
    goal = Goal.of(Run(problems.independent_set(graph, weight="weight")))
    steps = transversals(goal, tight=np.inf)
    list(itertools.islice(itertools.takewhile(lambda _: not goal.solved, steps), slices))
    return goal


def test_a_hidden_node_of_every_clique_is_found_and_proved():
    for seed in range(5):
        goal = searched(planted(seed, 25, 12, 0.12), 200)
        assert (goal.solved, goal.cost) == (True, -25)


def test_the_bound_holds_and_the_sets_are_independent_where_no_partition_is_tight():
    for seed in range(30):
        goal = searched(nx.gnp_random_graph(22, 0.1 + seed / 50, seed), 8)
        assert -np.inf < goal.bound <= goal.graph.cost(best_set(goal.graph)) <= goal.cost < 0


def test_unequal_weights_and_other_factors_are_left_alone():
    graph = planted(0, 5, 4, 0.2)
    nx.set_node_attributes(graph, {node: 1 + node % 2 for node in graph}, "weight")
    assert searched(graph, 5).bound == -np.inf
    assert not any(may_suit(graph) for graph in map(random_graph, range(20)) if graph.rows)
