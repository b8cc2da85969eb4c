"""Maximum-weight independent set: every edge is a conflict."""

from typing import Any

from mapopt.problems.graphs import DEFAULT_WEIGHT, Graph, NodeChoice, as_graph, random_graph


class IndependentSet(NodeChoice):
    """An independent set. ``x[node]`` is 1 when the node is in it."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph, graph.edges)


def independent_set(graph: Any, weight: Any = DEFAULT_WEIGHT) -> IndependentSet:
    """Choose nodes of a graph, no two adjacent, of the greatest total weight.

    ``graph`` is a networkx graph, a dense or scipy.sparse adjacency matrix, or from ``tables.read_graph``.
    ``weight`` is a node attribute, which is 1 where it is missing, or a number for each node, or None.
    A node with a loop cannot be chosen.
    """
    return IndependentSet(as_graph(graph, weight))


def random_independent_set(
    n: int, *, density: float = 0.1, weighted: bool = False, seed: int = 0
) -> IndependentSet:
    """Independent set on a random graph of n nodes, which weigh 1, or from 1 to 100."""
    return IndependentSet(random_graph(n, density, weighted, seed))
