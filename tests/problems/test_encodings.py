import inspect
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from mapopt import InputError, problems

PAIRS = np.array([[1.0, 4, 0], [0, 0, -2], [0, 0, 0]])


def feasible(model):
    """Every feasible solution with its objective."""
    assignments = map(np.array, product(*map(range, np.diff(model.start))))
    scored = [(model.evaluate(assignment), assignment) for assignment in assignments]
    return [(value, model.decode(assignment)) for value, assignment in scored if value is not None]


def selections(model):
    return {frozenset(solution["selected"]): value for value, solution in feasible(model)}


@pytest.mark.parametrize(
    "pair_values",
    [
        PAIRS,
        PAIRS.T,
        PAIRS + np.triu(PAIRS, 1).T,
        sparse.csr_array(PAIRS),
        sparse.coo_matrix(PAIRS + np.triu(PAIRS, 1).T),
        {(0, 0): 1, (1, 0): 4, (0, 1): 4, (2, 1): -2},
    ],
)
def test_each_pair_counts_once_however_it_is_given(pair_values):
    found = selections(problems.knapsack([1, 2, 3], [[1, 1, 1], [2, 0, 2]], [2, 3], pair_values))
    expected = {(): 0, (0,): 2, (1,): 2, (2,): 3, (0, 1): 8, (1, 2): 3}
    assert found == {frozenset(items): value for items, value in expected.items()}


@pytest.mark.parametrize(
    ("weights", "capacity", "most"),
    [([0.5, 0.5000005], 1, 1), ([0.1, 0.2], 0.3, 2), ([5e9, 5e9 + 1], 1e10, 1)],
)
def test_a_capacity_is_exact(weights, capacity, most):
    assert max(selections(problems.knapsack([1, 1], weights, capacity)).values()) == most


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, np.nan], [1, 1], 1), "values must be finite"),
        (([1, np.inf], [1, 1], 1), "values must be finite"),
        (([[1, 2]], [1, 1], 1), "a number for each item"),
        (([1, 2], [1], 1), "that many weights"),
        (([1, 2], [[1, 1], [1, 1]], 1), "as many capacities"),
        (([1, 2], [1, 1], np.nan), "capacities must be finite"),
        (([1, 2], [1, 1], 1, [[0, 1], [2, 0]]), "two values"),
        (([1, 2, 3], [1, 1, 1], 1, [[0, 1, 0], [0, 0, 0], [0, 1, 0]]), "triangles"),
        (([1, 2], [1, 1], 1, np.eye(3)), "shape"),
        (([1, 2], [1, 1], 1, {(0, 2): 1}), "from 0 to 1"),
        (([1, 2], [1, 1], 1, {0: 1}), "pairs of items"),
    ],
)
def test_a_bad_knapsack_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        problems.knapsack(*arguments)


def test_customers_use_open_and_allowed_facilities():
    opening, service = [3, 5, np.inf], np.array([[1, np.inf, 0], [7, 1, 0]])
    found = feasible(problems.facility_location(opening, service))
    assert sorted((value, solution["open"], solution["assignment"]) for value, solution in found) == [
        (10, [0, 1], [0, 1]),
        (11, [0], [0, 0]),
        (16, [0, 1], [0, 0]),
    ]


@pytest.mark.parametrize(
    "arguments", [([], [[]]), ([1, 2], [[1], [2]]), ([1], [1]), ([np.nan], [[1]]), ([1], [[-np.inf]])]
)
def test_bad_facility_costs_are_refused(arguments):
    with pytest.raises(InputError, match="_costs"):
        problems.facility_location(*arguments)


@pytest.mark.parametrize("seed", range(3))
def test_the_feasible_sets_are_the_independent_sets_and_the_cliques(seed):
    names = ["a", (1, 2), 7, 0, frozenset(), 2.5]
    graph = nx.MultiDiGraph(nx.relabel_nodes(nx.gnp_random_graph(6, 0.5, seed), dict(enumerate(names))))
    graph.add_edge("a", "a")
    weights = {7: -1.5, 0: 4}
    nx.set_node_attributes(graph, weights, "size")
    subsets = [frozenset(nodes) for size in range(7) for nodes in combinations(names, size)]
    worth = {nodes: sum(weights.get(node, 1) for node in nodes) for nodes in subsets}
    assert selections(problems.independent_set(graph, "size")) == {
        nodes: value for nodes, value in worth.items() if not graph.subgraph(nodes).edges
    }
    assert selections(problems.clique(graph, "size")) == {
        nodes: value
        for nodes, value in worth.items()
        if all(graph.has_edge(*e) for e in combinations(nodes, 2))
    }
    assert selections(problems.vertex_cover(graph, "size")) == {
        nodes: value for nodes, value in worth.items() if all(nodes & {*edge} for edge in graph.edges())
    }


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
def test_a_matrix_is_a_graph_with_an_edge_at_each_entry_that_is_not_zero(form):
    matrix = form([[0, 2, 0], [0, 0, 0], [0, -1, 0]])
    found = selections(problems.independent_set(matrix, [1, 5, 2]))
    assert found == {
        frozenset(nodes): value for nodes, value in {(): 0, (0,): 1, (1,): 5, (2,): 2, (0, 2): 3}.items()
    }
    with pytest.raises(InputError, match="that many weights"):
        problems.clique(matrix, [1, 2])
    with pytest.raises(InputError, match="square"):
        problems.clique(form([[0, 1]]))


def test_bad_graphs_are_refused():
    with pytest.raises(InputError, match="networkx"):
        problems.independent_set([(0, 1)])
    graph = nx.empty_graph(30_000)
    with pytest.raises(InputError, match="missing edges"):
        problems.clique(graph)
    graph.add_node(0, weight=np.nan)
    with pytest.raises(InputError, match="node weights"):
        problems.independent_set(graph)


def test_empty_problems_have_the_empty_solution():
    for model in (
        problems.knapsack([], [], 0),
        problems.independent_set(nx.Graph()),
        problems.clique(nx.Graph()),
    ):
        assert selections(model) == {frozenset(): 0}


def test_handles_take_constraints_and_added_variables_stay_out_of_the_solution():
    path = problems.independent_set(nx.path_graph("abc"))
    path.add_constraint(path.x["a"] + path.x["c"] + path.add_variable("extra") == 1)
    assert set(selections(path)) == set(map(frozenset, ["", "a", "b", "c"]))
    sites = problems.facility_location([1, 1], [[0, 9], [8, 0]])
    sites.add_constraint(sites.open.sum() <= 1)
    assert min(value for value, _ in feasible(sites)) == 9


@pytest.mark.parametrize("generate", problems.GENERATORS.values())
def test_a_generator_repeats_with_its_seed_and_checks_its_parameters(generate):
    def content(seed):
        return repr(generate(6, seed=seed).stated())

    assert content(1) == content(1) != content(2)
    least = 3 if generate is problems.random_tsp else 1
    assert generate(least).variable_count >= (generate is not problems.random_matching)  # which has no edge
    _, *options = inspect.signature(generate).parameters.values()
    for option in options:
        assert option.kind is option.KEYWORD_ONLY
        assert type(option.default) is option.annotation
        if option.annotation is not bool:
            with pytest.raises(InputError, match=option.name):
                generate(6, **{option.name: -1})
    for size in (0, 2.5, 10**10):
        with pytest.raises(InputError):
            generate(size)


def test_grids_join_neighbours():
    for model, periodic in ((problems.ising_grid(4), False), (problems.spin_glass(4), True)):
        edges = model.content().factors.scope[16:].reshape(-1, 2).tolist()
        grid = nx.grid_2d_graph(4, 4, periodic)
        assert sorted(edges) == sorted(
            sorted(4 * row + column for row, column in edge) for edge in grid.edges
        )
