"""Maximum-weight matching: a binary for each edge, and a row for each node."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mapopt.arrays import Ints, floats, group, ints, lengths
from mapopt.errors import InputError
from mapopt.model import Result
from mapopt.problems.cuts import MaxCut, max_cut
from mapopt.problems.edges import EdgeChoice
from mapopt.problems.knapsacks import Pairs
from mapopt.problems.sampling import check_range, random_pairs, seeded
from mapopt.problems.solutions import assignment_of, pick

MAX_WEIGHT = 100  # of a random edge


class Matching(EdgeChoice):
    """Edges that share no node. ``edge(a, b)`` is 1 when ``a`` and ``b`` are matched."""

    picture = "mapopt.plot.matchings"
    notes: Sequence[str] = ()

    def __init__(
        self, nodes: Sequence[Hashable], edges: Pairs, perfect: bool = False, sense: str = "max"
    ) -> None:
        super().__init__(nodes, _best_of_each(edges, len(nodes), sense), sense)
        self.perfect = perfect
        start, order = group(np.column_stack(self.edges[:2]).ravel(), len(nodes))
        if perfect and len(nodes) % 2:
            raise InputError(f"a perfect matching needs an even number of nodes, not {len(nodes)}")
        if perfect and not lengths(start).all():
            alone = nodes[int(lengths(start).argmin())]
            raise InputError(f"there is no perfect matching, since the node {alone!r} has no neighbour")
        labels, least = self.x.label(1)[order // 2], 1 if perfect else -math.inf
        self.add_rows(lengths(start), np.ones(len(labels)), labels, least, 1)

    @staticmethod
    def like(graph: "MaxCut | Matching", perfect: bool = False) -> "Matching":
        """On the graph of another problem, in its sense, and with its notes on how the graph was read."""
        edges = graph.edges if isinstance(graph, Matching) else graph.pairs
        problem = Matching(graph.nodes, edges, perfect, graph.sense)
        problem.notes = getattr(graph, "notes", ())
        return problem

    def _matched(self, assignment: Ints) -> list[list[Hashable]]:
        return [pick(self.nodes, ends[self.taken(assignment)]) for ends in self.edges[:2]]

    def decode(self, assignment: Ints) -> dict[str, Any]:
        return {"matching": list(zip(*self._matched(assignment), strict=True))}

    def table(self, result: Result) -> dict[str, list[Any]]:
        """A row for each matched pair."""
        assignment = assignment_of(result)
        node, partner = self._matched(assignment)
        return {"node": node, "partner": partner, "weight": self.edges.value[self.taken(assignment)].tolist()}


def _best_of_each(edges: Pairs, count: int, sense: str) -> Pairs:
    """Without loops, and of parallel edges only the best."""
    first, second, weight = edges
    order = np.argsort(weight if sense == "min" else -weight, kind="stable")
    order = order[first[order] != second[order]]
    kept = order[np.unique(first[order] * np.int64(count) + second[order], return_index=True)[1]]
    return Pairs(first[kept], second[kept], weight[kept])


def matching(
    graph: Any, weight: str | None = "weight", *, perfect: bool = False, sense: str = "max"
) -> Matching:
    """Pair up neighbours in a networkx graph, in one from ``tables.read_graph``, or in a matrix of weights.

    An edge without the attribute ``weight`` weighs 1. A ``perfect`` matching leaves no node out.
    """
    return Matching.like(max_cut(graph, weight, sense), perfect)


def random_matching(n: int, *, density: float = 0.1, seed: int = 0) -> Matching:
    """Matching on a random graph of n nodes, whose edges weigh from 1 to 100."""
    random = seeded(seed, n=n)
    check_range(1, density=density)
    first, second = map(ints, random_pairs(random, n, density))
    return Matching(
        range(1, n + 1), Pairs(first, second, floats(random.integers(1, MAX_WEIGHT + 1, len(first))))
    )
