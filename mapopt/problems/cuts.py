"""Maximum cut: split the nodes in two, so that the edges between the sides weigh the most."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mapopt.arrays import Array, Floats, Ints, floats, ints
from mapopt.errors import InputError
from mapopt.model import Model, Result
from mapopt.model.variables import nonzeros
from mapopt.problems.graphs import DEFAULT_WEIGHT, Graph, from_networkx
from mapopt.problems.knapsacks import Pairs, distinct_pairs
from mapopt.problems.sampling import check_range, random_pairs, seeded
from mapopt.problems.solutions import assignment_of, pick

MAX_WEIGHT = 100  # of a random edge


class NodeSplit(Model):
    """Binaries ``x[node]`` with a number for some pairs of them. A solution lists those that are 1."""

    def __init__(self, nodes: Sequence[Hashable], pairs: Pairs, sense: str) -> None:
        super().__init__(sense)
        self.nodes, self.pairs = nodes, pairs
        self.x = self.add_binaries(len(nodes)).named(nodes)

    def decode(self, assignment: Ints) -> dict[str, Any]:
        return {"selected": pick(self.nodes, np.flatnonzero(assignment[: len(self.x)]))}

    def table(self, result: Result) -> dict[str, list[Any]]:
        """A row for each node, with 1 if it is selected."""
        return {"node": list(self.nodes), "selected": assignment_of(result)[: len(self.x)].tolist()}


class MaxCut(NodeSplit):
    """A cut. ``x[node]`` is 1 on the selected side."""

    picture = "mapopt.plot.cuts"
    notes: Sequence[str] = ()

    def __init__(self, nodes: Sequence[Hashable], pairs: Pairs, sense: str = "max") -> None:
        super().__init__(nodes, pairs, sense)
        counted, selected = (pairs.first != pairs.second) & (pairs.value != 0), self.x.label(1)
        one, other = selected[pairs.first[counted]], selected[pairs.second[counted]]
        weight = np.tile(pairs.value[counted], 2)
        self.add_terms(weight, np.append(one, one - 1), np.append(other - 1, other))

    def equivalents(self, assignment: Ints) -> list[Ints]:
        """Either side may be the selected one."""
        other = assignment.copy()
        other[: len(self.x)] ^= 1
        return [assignment, other]


def max_cut(graph: Any, weight: str | None = DEFAULT_WEIGHT, sense: str = "max") -> MaxCut:
    """Split the nodes of a networkx graph, of one from ``tables.read_graph``, or of a matrix of edge weights.

    An edge without the attribute ``weight`` weighs 1, and repeated edges add up. A symmetric matrix, dense
    or scipy.sparse, means the same as one of its triangles. Weights have any sign, and loops are never cut.
    """
    if hasattr(graph, "adj"):
        graph = from_networkx(graph, None, weight)
    if isinstance(graph, Graph):
        problem = MaxCut(graph.nodes, edge_pairs(graph), sense)
        problem.notes = graph.notes
        return problem
    count, entries = square_entries(graph, "edge weights")
    return MaxCut(range(count), distinct_pairs(*entries, count), sense)


def edge_pairs(graph: Graph) -> Pairs:
    weights = np.ones(len(graph.edges)) if graph.edge_weights is None else graph.edge_weights
    return ordered_pairs(graph.edges[:, 0], graph.edges[:, 1], weights)


def ordered_pairs(one: Array, other: Array, value: Array) -> Pairs:
    """The pairs as they are given, repeats included."""
    return Pairs(ints(np.minimum(one, other)), ints(np.maximum(one, other)), floats(value))


def square_entries(matrix: Any, what: str) -> tuple[int, tuple[Ints, Ints, Floats]]:
    """The size of a square matrix, and the rows, columns and values of its entries that are not 0."""
    shape, row, column, value = nonzeros(matrix, what)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"{what} must form a square matrix, not one of shape {shape}")
    return shape[0], (row[value != 0], column[value != 0], value[value != 0])


def random_max_cut(
    n: int, *, density: float = 0.1, weighted: bool = False, mixed_signs: bool = False, seed: int = 0
) -> MaxCut:
    """Maximum cut of a random graph of n nodes, whose edges weigh 1, or from 1 to 100."""
    random = seeded(seed, n=n)
    check_range(1, density=density)
    first, second = map(ints, random_pairs(random, n, density))
    weights = random.integers(1, MAX_WEIGHT + 1 if weighted else 2, len(first))
    signs = random.choice([-1, 1] if mixed_signs else [1], len(first))
    return MaxCut(range(1, n + 1), Pairs(first, second, floats(signs * weights)))
