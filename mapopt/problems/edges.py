"""What the problems of choosing edges share."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mapopt.arrays import Ints, Mask
from mapopt.errors import InputError
from mapopt.model import Model, Variable
from mapopt.problems.knapsacks import Pairs


@dataclass(frozen=True, eq=False)
class EdgeNames(Sequence[tuple[Hashable, Hashable]]):
    """The pairs of names, made on demand: a tour of a thousand cities has half a million."""

    nodes: Sequence[Hashable]
    first: Ints
    second: Ints

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, at: Any) -> Any:
        return self.nodes[self.first[at]], self.nodes[self.second[at]]

    def __iter__(self) -> Iterator[tuple[Hashable, Hashable]]:
        name = list(self.nodes).__getitem__
        return zip(map(name, self.first.tolist()), map(name, self.second.tolist()), strict=True)


class EdgeChoice(Model):
    """A binary for each of the ``edges``, which adds that edge's value to the objective.

    ``x`` has them all, in order and under their pairs of names.
    """

    def __init__(self, nodes: Sequence[Hashable], edges: Pairs, sense: str, directed: bool = False) -> None:
        super().__init__(sense)
        self.nodes, self.edges, self.directed = nodes, edges, directed
        self.x = self.add_binaries(len(edges.value)).named(EdgeNames(nodes, edges.first, edges.second))
        self.add_terms(edges.value, self.x.label(1))

    def edge(self, one: Hashable, other: Hashable) -> Variable:
        """The binary that is 1 when this edge is taken."""
        for key in [(one, other), (other, one)][: 1 if self.directed else 2]:
            if key in self.x:
                return self.x[key]
        raise InputError(f"there is no edge from {one!r} to {other!r}")

    def taken(self, assignment: Ints) -> Mask:
        return np.asarray(assignment)[: len(self.x)] == 1
