import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import coo_array

import mapopt
from mapopt import InputError, problems


def values(model):
    return [model.evaluate(each) for each in itertools.product([0, 1], repeat=model.variable_count)]


def test_a_cut_weighs_what_networkx_says():
    graph = nx.MultiGraph([("a", "b", {"weight": 2.5}), ("b", "a"), ("b", (1, 2), {"weight": -4})])
    graph.add_edges_from([("a", "a"), ("a", (1, 2))])
    graph.add_node("alone")
    model = problems.max_cut(graph)
    for sides in itertools.product([0, 1], repeat=4):
        selected = model.decode(np.array(sides))["selected"]
        assert model.evaluate(sides) == nx.cut_size(graph, selected, set(graph) - set(selected), "weight")


def test_a_symmetric_matrix_is_the_same_cut_as_its_triangle():
    upper = np.triu(np.random.default_rng(0).integers(-3, 4, (5, 5)), 1)
    expected = values(problems.max_cut(nx.from_numpy_array(upper)))
    for matrix in upper, upper.T, upper + upper.T, coo_array(upper + upper.T), upper.tolist():
        assert values(problems.max_cut(matrix)) == expected


def test_every_entry_of_a_qubo_counts():
    matrix = np.random.default_rng(0).integers(-5, 6, (4, 4))
    expected = [np.array(x) @ matrix @ x for x in itertools.product([0, 1], repeat=4)]
    entries = {(f"v{i}", f"v{j}"): value for (i, j), value in np.ndenumerate(matrix)}
    graph = nx.from_numpy_array(matrix - np.diag(matrix.diagonal()), create_using=nx.DiGraph)
    nx.set_node_attributes(graph, dict(enumerate(matrix.diagonal())), "weight")
    for given in matrix, coo_array(matrix), entries, graph:
        assert values(problems.qubo(given)) == expected
    assert mapopt.solve(problems.qubo(matrix, "max")).objective == max(expected)
    assert mapopt.solve(problems.qubo({("a", "a"): -1, ("a", "b"): 2})).solution == {"selected": ["a"]}


def test_side_constraints_make_a_bisection():
    model = problems.max_cut(nx.barbell_graph(4, 0), sense="min")
    model.add_constraint(model.x.sum() == 4)
    model.add_constraint(model.x[0] == 1)
    result = mapopt.solve(model)
    assert (result.status, result.objective, result.solution) == ("optimal", 1, {"selected": [0, 1, 2, 3]})


@pytest.mark.parametrize(
    ("make", "given", "cause"),
    [
        (problems.max_cut, [[0, 1], [2, 0]], "two values"),
        (problems.max_cut, [[0, 1, 2]], "square"),
        (problems.max_cut, nx.Graph([(0, 1, {"weight": "heavy"})]), "numbers"),
        (problems.qubo, [[np.nan]], "finite"),
        (problems.qubo, {"a": 1}, "pairs"),
    ],
)
def test_bad_data_is_refused_with_its_cause(make, given, cause):
    with pytest.raises(InputError, match=cause):
        make(given)


def test_the_two_sides_of_a_cut_count_as_one_among_the_best():
    result = mapopt.solve(problems.max_cut(nx.path_graph(3)), k_best=4)
    assert [each.objective for each in result.alternatives] == [2, 1, 1, 0]
