"""The textbook integer program of a graph. Its LP relaxation is the local polytope.

Rows are written over indicators: first the labels, then the extra ones that factors bring. An indicator
is ``offset + sign * x[column]``, so the two labels of a binary variable share a column.
"""

import numpy as np
from numpy.typing import ArrayLike

from mapopt.arrays import Array, Floats, Ints, floats, ints, lengths, owners, spans, starts, sums
from mapopt.factors.choices import Choices
from mapopt.factors.cliques import Cliques
from mapopt.factors.covering import clique_cover
from mapopt.factors.graph import Graph
from mapopt.factors.lifting import Lifting
from mapopt.factors.links import Links
from mapopt.factors.nodes import Nodes
from mapopt.factors.pairs import Pairs
from mapopt.factors.products import Products
from mapopt.factors.rows import Rows
from mapopt.highs.program import Program, scale_rows

Entries = tuple[Array, Array, ArrayLike]  # rows, counted within their block; indicators; weights


class Formulation:
    """Only the graph's own variables are integer: the other columns follow from them.

    If ``upright``, the column of a binary variable always stands for its second label.
    """

    def __init__(self, graph: Graph, upright: bool = False) -> None:
        self.graph, self._upright = graph, upright
        lifted = Lifting(graph).graph
        self._nodes = nodes = lifted.nodes._replace(cost=lifted.nodes.cost.copy())
        self._costs = [nodes.cost]
        self._entries: list[tuple[Ints, Ints, Floats]] = []
        self._limits: list[Floats] = []
        self._add_simplices(nodes, lifted.links)
        if lifted.products:
            self._add_products(lifted.products)
        if lifted.pairs:
            self._add_pairs(lifted.pairs)
        if lifted.links:
            self._add_links(lifted.links)
        if lifted.cliques:
            self._add_cliques(lifted.cliques)
        if lifted.choices:
            self._add_choices(lifted.choices)
        if lifted.rows:
            self._add_side_rows(lifted.rows)
        if upright:
            self._add_certainties(nodes)
        self._place_columns()

    def _add_indicators(self, cost: Floats) -> Array:
        first = sum(map(len, self._costs))
        self._costs.append(cost)
        return np.arange(first, first + len(cost))

    def _add_rows(self, count: int, lower: ArrayLike, upper: ArrayLike, *parts: Entries) -> None:
        first = sum(limits.shape[1] for limits in self._limits)
        self._limits.append(np.array([np.full(count, lower, float), np.full(count, upper, float)]))
        for row, indicator, weight in parts:
            self._entries.append((ints(row + first), ints(indicator), np.full(len(row), weight, float)))

    def _add_implications(self, indicator: Array, needed: Array) -> None:
        row = np.arange(len(needed))
        self._add_rows(len(row), -np.inf, 0, (row, indicator, 1), (row, needed, -1))

    def _add_simplices(self, nodes: Nodes, links: Links) -> None:
        """Each variable takes one label. For a joint variable its links say so already."""
        wide = nodes.sizes > 2
        wide[links.parent[links.parent > links.child]] = False
        size = nodes.sizes[wide]
        self._add_rows(len(size), 1, 1, (owners(starts(size)), spans(nodes.start[:-1][wide], size), 1))

    def _add_products(self, products: Products) -> None:
        """A reward for ``x y`` needs ``z <= x`` and ``z <= y``; a penalty only ``z >= x + y - 1``."""
        twin = self._nodes.twin
        penalty = (twin[products.first] > products.first) != (twin[products.second] > products.second)
        first, second, reward = (column[~penalty] for column in products)
        both = self._add_indicators(-reward)
        self._add_implications(both.repeat(2), np.column_stack([first, second]).ravel())
        first, second, reward = (column[penalty] for column in products)
        np.subtract.at(self._nodes.cost, first, reward)
        alone, row = self._add_indicators(reward), np.arange(len(reward))
        self._add_rows(len(row), -np.inf, 0, (row, first, 1), (row, second, -1), (row, alone, -1))

    def _add_pairs(self, pairs: Pairs) -> None:
        """An indicator for each allowed entry. Those of a table's row or column add up to their label."""
        nodes = self._nodes
        ends = np.column_stack([pairs.first, pairs.second])
        size = nodes.sizes[ends]
        count = size.prod(axis=1)
        label = spans(nodes.start[ends.ravel()], size.ravel())  # of each row of the program
        edge, entry = owners(starts(count)), spans(0 * count, count)
        cost = pairs.values[pairs.offset[edge] + entry]
        first, second = np.divmod(entry, size[edge, 1])
        first_row = starts(size.ravel())
        first += first_row[:-1:2][edge]
        second += first_row[1::2][edge]
        alive = nodes.cost[label] < np.inf
        kept = (cost < np.inf) & alive[first] & alive[second]
        joint, marginals = self._add_indicators(cost[kept]), (np.arange(len(label)), label, -1)
        self._add_rows(len(label), 0, 0, marginals, (first[kept], joint, 1), (second[kept], joint, 1))

    def _add_links(self, links: Links) -> None:
        """Parent and child give each group the same weight."""
        ends = np.column_stack([links.parent, links.child]).ravel()
        size = self._nodes.sizes[ends]
        row = links.start[:-1].repeat(lengths(links.offset)) + links.group
        sign = np.tile([1, -1], len(links.parent)).repeat(size)
        self._add_rows(links.start[-1], 0, 0, (row, spans(self._nodes.start[ends], size), sign))

    def _add_cliques(self, cliques: Cliques) -> None:
        self._add_rows(len(cliques.start) - 1, -np.inf, 1, (owners(cliques.start), cliques.label, 1))

    def _add_choices(self, choices: Choices) -> None:
        """The strong formulation of facility location: a row ``x <= y`` for every option."""
        option, lenient = self._add_indicators(choices.price), np.flatnonzero(choices.fallback < np.inf)
        fallbacks = lenient, self._add_indicators(choices.fallback[lenient]), 1
        self._add_rows(len(choices.fallback), 1, 1, (owners(choices.start), option, 1), fallbacks)
        self._add_implications(option, choices.needed)

    def _add_side_rows(self, rows: Rows) -> None:
        row = owners(rows.start)
        weight, lower, upper = scale_rows(row, rows.weight, rows.lower, rows.upper)
        self._add_rows(len(lower), lower, upper, (row, rows.label, weight))

    def _add_certainties(self, nodes: Nodes) -> None:
        """A dead first label of a binary has no column to close, so a row says that its twin is taken."""
        first = nodes.start[:-1][nodes.sizes == 2]
        dead = first[nodes.cost[first] == np.inf]
        nodes.cost[dead] = 0.0
        self._add_rows(len(dead), 1, 1, (np.arange(len(dead)), dead + 1, 1))

    def _place_columns(self) -> None:
        """Column 0 is a fixed integer one, since HiGHS treats empty and continuous programs differently."""
        nodes, cost = self._nodes, np.concatenate(self._costs)
        single = nodes.start[:-1][nodes.sizes == 1]
        low = nodes.start[:-1][nodes.sizes == 2]
        # The column goes to the cost of greater magnitude, which keeps a huge penalty out of the constant.
        opposite = low + (np.abs(cost[low]) > np.abs(cost[low + 1])) * (not self._upright)
        self._sign = np.ones(len(cost))
        self._sign[single], self._sign[opposite] = 0.0, -1.0
        own = self._sign == 1
        self._offset, self._column = floats(~own), ints(own.cumsum() * own)
        self._column[opposite] = self._column[nodes.twin[opposite]]
        self._constant = self.graph.constant + float(cost[~own].sum())
        self._live = np.append(False, cost[own] < np.inf)
        signed = self._sign * np.where(cost < np.inf, cost, 0.0)
        self._cost = sums(self._column, signed, len(self._live)) * self._live
        self.integer_count = int(self._column[: len(self.graph.nodes.cost)].max(initial=0)) + 1

    def program(self) -> Program:
        row, indicator, weight = map(np.concatenate, zip(*self._entries, strict=True))
        limits = np.concatenate(self._limits, axis=1)
        lower, upper = limits - sums(row, weight * self._offset[indicator], limits.shape[1])
        integer = np.arange(len(self._cost)) < self.integer_count
        matrix = row, self._column[indicator], weight * self._sign[indicator]
        return Program(self._constant, self._cost, self._live, integer, *matrix, lower, upper)

    def forbid(self, labels: Ints) -> None:
        """Add a row against taking all these labels together."""
        self._add_rows(1, -np.inf, len(labels) - 1, (np.zeros_like(labels), labels, 1))

    def decode(self, values: Floats) -> Ints:
        """The heaviest label of each of the graph's variables, at these values of the columns."""
        return self.graph.nodes._replace(cost=-self.weights(values)).cheapest()

    def weights(self, values: Floats) -> Floats:
        """The weight of each of the graph's labels, at these values of the columns."""
        offset, sign, column = self.indicators(slice(len(self.graph.nodes.cost)))
        return offset + sign * values[column]

    def indicators(self, labels: Array | slice) -> tuple[Floats, Floats, Ints]:
        """The offset, the sign and the column of each of these labels."""
        return self._offset[labels], self._sign[labels], self._column[labels]

    def encode(self, labels: Ints) -> Floats:
        """The values of the integer columns at a solution."""
        values = np.zeros(self.integer_count)
        values[self._column[labels[self._sign[labels] == 1]]] = 1.0
        return values


def baseline_formulation(graph: Graph) -> Formulation:
    """The formulation with conflicts merged into cliques, as a careful user of a MIP solver writes it."""
    if graph.cliques:
        graph = graph._replace(cliques=clique_cover(graph.cliques, graph.nodes))
    return Formulation(graph)
