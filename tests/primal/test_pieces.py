import numpy as np
import pytest

from mapopt.primal.general import GeneralWalker
from mapopt.primal.packing import PackingWalker
from mapopt.primal.pieces import pieces, sparse_ties
from tests.primal.test_packing import independent_set


def test_a_variable_that_agrees_cuts_a_path_into_pieces():
    ties = sparse_ties(independent_set(np.ones(6), [[node, node + 1] for node in range(5)]))
    order, piece = pieces(ties, np.array([True, True, False, True, True, True]))
    assert [sorted(order[piece == each]) for each in np.unique(piece)] == [[0, 1], [3, 4, 5]]


@pytest.mark.parametrize("kind", [GeneralWalker, PackingWalker])
def test_crossing_takes_the_better_side_of_each_piece(kind):
    graph = independent_set([5, 3, 2, 4], [[0, 1], [2, 3]])
    walker = kind(graph, np.random.default_rng(0))
    walker._place(np.array([1, 2, 5, 6], np.int32))
    walker._finish(walker._cross(np.array([0, 3, 4, 7], np.int32)))
    assert graph.cost(walker.best()) == -9
