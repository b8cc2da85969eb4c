"""Graphs as arrays, and what the problems of choosing nodes share."""

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, floats, ints
from mapopt.errors import InputError
from mapopt.model import Model
from mapopt.model.numbers import numbers
from mapopt.problems.sampling import check_range, random_pairs, seeded


class Graph(NamedTuple):
    """Nodes with weights, and a row of two positions for each edge. Edges may repeat or be loops."""

    nodes: Sequence[Hashable]
    weights: Floats
    edges: Ints
    edge_weights: Floats | None = None  # where a file gives any


class NodeChoice(Model):
    """Choose nodes of the greatest weight, no two in conflict. ``x[node]`` is 1 when the node is chosen."""

    def __init__(self, graph: Graph, conflicts: Ints) -> None:
        super().__init__("max")
        self.graph = graph
        self.x = self.add_binaries(len(graph.nodes)).named(graph.nodes)
        chosen = self.x.label(1)
        self.add_terms(graph.weights, chosen)
        self.add_conflicts(chosen.take(conflicts))

    def decode(self, assignment: Ints) -> dict[str, Any]:
        nodes = self.graph.nodes
        return {"selected": [nodes[at] for at in np.flatnonzero(assignment[: len(nodes)]).tolist()]}


def from_networkx(graph: Any, weight: str | None) -> Graph:
    """A node that lacks the attribute ``weight`` weighs 1. The direction of edges is ignored."""
    if not hasattr(graph, "adj"):
        raise InputError(f"the graph must be a networkx graph, not {type(graph).__name__}")
    nodes = list(graph)
    weights = numbers([data.get(weight, 1) for _, data in graph.nodes(data=True)], "node weights")
    if weights.ndim != 1:
        raise InputError(f"each node's {weight!r} must be one number")
    position = {node: at for at, node in enumerate(nodes)}
    ends = np.fromiter(map(position.__getitem__, chain.from_iterable(graph.edges())), np.int32)
    return Graph(nodes, weights, ends.reshape(-1, 2))


def random_graph(n: int, density: float, weighted: bool, seed: int) -> Graph:
    """Nodes from 1 to n, as in a DIMACS file, and the share ``density`` of all edges."""
    random = seeded(seed, n=n)
    check_range(1, density=density)
    edges = ints(np.column_stack(random_pairs(random, n, density)))
    return Graph(range(1, n + 1), floats(random.integers(1, 101, n)) if weighted else np.ones(n), edges)
