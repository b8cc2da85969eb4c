"""Maximum-weight clique: every missing edge is a conflict."""

from typing import Any

import numpy as np

from mapopt.arrays import ints
from mapopt.errors import MAX_ENTRIES, check_size
from mapopt.problems.graphs import DEFAULT_WEIGHT, Graph, NodeChoice, as_graph, random_graph


class Clique(NodeChoice):
    """A clique. ``x[node]`` is 1 when the node is in it."""

    def __init__(self, graph: Graph) -> None:
        count, (first, second) = len(graph.nodes), graph.edges.T
        check_size(count * (count - 1) - 2 * len(first), MAX_ENTRIES, "ends of missing edges")
        missing = ~np.tri(count, dtype=np.bool_)
        missing[np.minimum(first, second), np.maximum(first, second)] = False
        super().__init__(graph, ints(np.column_stack(np.divmod(np.flatnonzero(missing), max(count, 1)))))


def clique(graph: Any, weight: Any = DEFAULT_WEIGHT) -> Clique:
    """Choose nodes of a graph, every two adjacent, of the greatest total weight.

    The arguments are as for ``independent_set``. Loops are ignored.
    """
    return Clique(as_graph(graph, weight))


def random_clique(n: int, *, density: float = 0.5, weighted: bool = False, seed: int = 0) -> Clique:
    """Clique on a random graph of n nodes, which weigh 1, or from 1 to 100."""
    return Clique(random_graph(n, density, weighted, seed))
