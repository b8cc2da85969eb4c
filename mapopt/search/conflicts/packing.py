"""A graph's conflicts, seen as a weighted independent set with budgets."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Mask, ints, lengths, owners, sums
from mapopt.factors.covering import Adjacency, conflict_graph, oversized
from mapopt.factors.graph import Graph
from mapopt.factors.nodes import NONE
from mapopt.factors.rows import Rows

# A node's role. Only conflicts touch a free node. A budgeted one also uses up rows, so it can always be
# left out but not always put in. Nothing is known about the effect of changing a pinned one.
FREE, BUDGETED, PINNED = range(3)

MAX_USES = 4_000_000  # entries in the table of nodes by rows; past it, rows pin their nodes


class Packing(NamedTuple):
    """Each node is a label of a binary variable, and ``weight`` is what it saves over its twin.

    A pinned node weighs 0. If none is pinned, a set keeps the rows when its ``use`` is within ``capacity``.
    """

    label: Ints
    weight: Floats
    role: Array
    conflicts: Adjacency
    use: Floats  # nodes by rows
    capacity: Floats

    @staticmethod
    def of(graph: Graph) -> "Packing":
        """The labels that have conflicts, and of each other binary variable the one that uses up rows."""
        nodes, twin = graph.nodes, graph.nodes.twin
        start, neighbour = conflict_graph(graph.cliques, nodes)
        conflicting = lengths(start) > 0
        floored, _ = _binding_limits(graph.rows)
        using = twin < np.arange(len(twin))
        freeing = graph.rows.label[(graph.rows.weight < 0) ^ floored[owners(graph.rows.start)]]
        freeing = freeing[using[freeing] & (twin[freeing] != NONE)]
        using[twin[freeing]], using[freeing] = True, False
        listed = (conflicting | using & ~conflicting[twin]) & (twin != NONE)
        label, number = ints(np.flatnonzero(listed)), listed.cumsum(dtype=np.int32) - np.int32(1)
        conflicts = Adjacency(np.append(start[label], start[-1]), number[neighbour])

        pinned = _entangled(graph)
        use, capacity = _budgets(graph, label, pinned)
        pinned = pinned[nodes.owner[label]] | conflicting[twin[label]]
        weight = np.zeros(len(label))
        np.subtract(nodes.cost[twin[label]], nodes.cost[label], out=weight, where=~pinned)
        role = np.where(pinned, PINNED, use.any(axis=1)).astype(np.int8)
        return Packing(label, weight, role, conflicts, use, capacity)


def _entangled(graph: Graph) -> Mask:
    """The variables with a dead label, or in anything but listed conflicts and the node terms of rows."""
    nodes, rows, cliques = graph.nodes, graph.rows, graph.cliques
    entangled = np.zeros(graph.variable_count, np.bool_)
    edge, huge = rows.partner != NONE, oversized(cliques)
    unlisted = cliques.label[huge.repeat(lengths(cliques.start))] if huge.any() else ints()
    products, dead = graph.products, np.flatnonzero(nodes.cost == np.inf)
    lists = products.first, products.second, graph.choices.needed, rows.label[edge], rows.partner[edge]
    entangled[nodes.owner[np.concatenate([*lists, unlisted, dead])]] = True
    for factors in graph.dense_factors():
        entangled[factors.scope] = True
    return entangled


def _binding_limits(rows: Rows) -> tuple[Mask, Mask]:
    """The rows that can fall below their lower limit, and those that can pass their upper one."""
    row, count = owners(rows.start), len(rows.lower)
    least, most = (sums(row, part(rows.weight, 0.0), count) for part in (np.minimum, np.maximum))
    return least < rows.lower, most > rows.upper


def _budgets(graph: Graph, label: Ints, pinned: Mask) -> tuple[Floats, Floats]:
    """Each node's use of each row, and the capacities. Pins the variables for which a row is no budget."""
    rows, count = graph.rows, len(graph.rows.lower)
    variable = graph.nodes.owner[rows.label]
    if not 0 < count * len(label) <= MAX_USES:
        pinned[variable] = True
        return np.zeros((len(label), 0)), np.zeros(0)
    node = np.full(graph.variable_count, NONE)
    node[graph.nodes.owner[label]] = np.arange(len(label))
    row, node = owners(rows.start), node[variable]
    floored, capped = _binding_limits(rows)
    flipped = label[node] != rows.label
    amount = rows.weight * np.where(flipped ^ floored[row], -1.0, 1.0) * (floored | capped)[row]
    pinned[variable[(amount < 0) | (floored & capped)[row]]] = True
    use = np.zeros((len(label), count))
    use[node[node != NONE], row[node != NONE]] = amount[node != NONE]
    idle = sums(row, rows.weight * flipped, count)  # the row's value for the empty set
    return use, np.where(floored, idle - rows.lower, np.where(capped, rows.upper - idle, 0.0))
