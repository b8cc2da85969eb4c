"""The factor graph that every algorithm works on. It minimises, and ``inf`` forbids."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Offsets, reduce_lists
from mapopt.factors import choices, cliques, rows
from mapopt.factors.choices import NO_CHOICES, Choices
from mapopt.factors.cliques import NO_CLIQUES, Cliques
from mapopt.factors.links import NO_LINKS, Links
from mapopt.factors.nodes import NONE, Nodes
from mapopt.factors.pairs import NO_PAIRS, Pairs
from mapopt.factors.products import NO_PRODUCTS, Products
from mapopt.factors.rows import NO_ROWS, Rows
from mapopt.magnitudes import largest
from mapopt.model.storage import NO_FACTORS, Factors

EPSILON = float(np.finfo(np.float64).eps)


class Graph(NamedTuple):
    """Variables, and one set of flat arrays for each kind of factor. An absent kind is empty, and false.

    A solution is ``labels``: the label that each variable takes, in this graph's numbering.
    A graph is never modified. An infinite ``constant`` means that it is infeasible.
    """

    nodes: Nodes
    constant: float = 0.0
    products: Products = NO_PRODUCTS
    pairs: Pairs = NO_PAIRS
    tables: Factors = NO_FACTORS  # of three variables or more
    cliques: Cliques = NO_CLIQUES
    choices: Choices = NO_CHOICES
    rows: Rows = NO_ROWS
    links: Links = NO_LINKS  # only after lifting, which replaces tables and the edge terms of rows

    @property
    def variable_count(self) -> int:
        return len(self.nodes.start) - 1

    @property
    def binary(self) -> bool:
        """Whether variable ``v`` always has the two labels ``2v`` and ``2v + 1``."""
        return not (self.nodes.twin == NONE).any()

    @property
    def kinds(self) -> frozenset[str]:
        """The names of the kinds of factor that are present."""
        return frozenset(name for name in self._fields[2:] if getattr(self, name))

    def table_sizes(self, factors: Factors) -> Offsets:
        return reduce_lists(np.multiply, self.nodes.sizes[factors.scope], factors.start, 1)

    @property
    def size(self) -> int:
        """The number of entries that one pass over the graph reads."""
        sizes = self.nodes.sizes
        lists = len(self.nodes.cost) + len(self.products.reward) + len(self.cliques.label)
        lists += len(self.choices.price) + len(self.rows.label) + len(self.links.group)
        dense = int(sizes[self.pairs.first] @ sizes[self.pairs.second]) if self.pairs else 0
        higher = int(self.table_sizes(self.tables).sum()) if self.tables else 0
        return lists + dense + higher

    def cost(self, labels: Ints) -> float:
        """The cost of a solution of a graph without links; infinite if it is infeasible."""
        chosen = self.nodes.chosen(labels)
        total = self.constant + float(self.nodes.cost[labels].sum())
        total += sum(
            kind.cost(chosen) for kind in (self.products, self.cliques, self.choices, self.rows) if kind
        )
        for factors in self.dense_factors():
            total += float(factors.entries(labels - self.nodes.start[:-1], self.nodes.sizes).sum())
        return total

    def dense_factors(self) -> list[Factors]:
        """The pairs and the higher-order tables, where there are any, in one form."""
        return ([self.pairs.as_factors()] if self.pairs else []) + ([self.tables] if self.tables else [])

    def with_costs(self, cost: Floats) -> "Graph":
        return self._replace(nodes=self.nodes._replace(cost=cost))

    def propagate(self, alive: Mask) -> Mask:
        """The labels that are left once cliques, choices and linear rows have ruled out all they can."""
        nodes = self.nodes._replace(cost=np.where(alive, self.nodes.cost, np.inf))
        linear = self.rows
        if not linear.linear:
            linear = linear.select(reduce_lists(np.maximum, linear.partner, linear.start, NONE) == NONE)
        rules = (rows, linear), (choices, self.choices), (cliques, self.cliques)
        while sum(
            module.propagate(kind, nodes)
            for module, kind in rules
            if kind and not (module is cliques and self.cliques.untouched(nodes))
        ):
            pass
        return nodes.cost < np.inf

    def magnitude(self) -> tuple[float, int]:
        """A limit on the magnitude of any finite cost, and the number of terms in such a cost."""
        magnitudes = [largest(self.nodes.cost, self.nodes.start), self.products.reward]
        if self.choices:
            last = self.choices.price[self.choices.start[1:] - 1]
            ends = np.column_stack([self.choices.price[self.choices.start[:-1]], last, self.choices.fallback])
            magnitudes.append(largest(ends.ravel(), 3 * np.arange(len(ends) + 1)))
        for factors in self.dense_factors():
            # Sorted offsets cut the values into the tables, each with any unused entries that follow it.
            first, table = np.unique(factors.offset, return_inverse=True)
            end = (factors.offset + self.table_sizes(factors)).max()
            magnitudes.append(largest(factors.values, np.append(first, end))[table])
        total = sum(float(part.sum()) for part in magnitudes) + abs(
            self.constant if self.constant < np.inf else 0.0
        )
        return total, sum(map(len, magnitudes))


def rounding(count: int) -> float:
    """The relative error to allow for in a sum of so many terms, each the outcome of a few operations."""
    return EPSILON * (32 + 2 * math.sqrt(count))


class Reduction(NamedTuple):
    """A smaller graph, and the map from its solutions to those of the larger, which cost no more."""

    graph: Graph
    expand: Callable[[Ints], Ints]

    def then(self, further: "Reduction") -> "Reduction":
        outer, inner = self.expand, further.expand
        return Reduction(further.graph, lambda labels: outer(inner(labels)))
