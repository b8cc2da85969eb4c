"""Minimum-weight vertex cover: the two ends of an edge cannot both be left out."""

from typing import Any

from mapopt.problems.graphs import DEFAULT_WEIGHT, Graph, NodeChoice, as_graph


class VertexCover(NodeChoice):
    """A vertex cover. ``x[node]`` is 1 when the node is in it."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph, graph.edges, "min")


def vertex_cover(graph: Any, weight: Any = DEFAULT_WEIGHT) -> VertexCover:
    """Choose nodes of a graph that touch every edge, of the least total weight.

    The arguments are as for ``independent_set``. A node with a loop must be chosen.
    """
    return VertexCover(as_graph(graph, weight))
