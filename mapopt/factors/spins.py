"""A graph of products alone, as a cut problem: an edge costs its weight when its ends differ.

One more node, the anchor, stands for label 0, so unary costs are edges too (Hammer 1965). Flipping all
the nodes then changes nothing, and fixing a variable is the same as tying two nodes together.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Mask, Offsets, group, ints, merge, starts, sums
from mapopt.factors.assembly import Assembly
from mapopt.factors.graph import EPSILON, Graph, Reduction
from mapopt.factors.nodes import NONE
from mapopt.jit import inline, kernel
from mapopt.model.numbers import is_whole
from mapopt.model.storage import Terms

RESIDUE = 4 * EPSILON  # of the costs around a variable: a smaller unary cost is left over from rounding


class Arcs(NamedTuple):
    """Each node's edges, with their other ends."""

    start: Offsets
    head: Ints
    edge: Ints


def is_spin_glass(graph: Graph) -> bool:
    """Whether binaries with finite costs and their products are all there is."""
    return graph.kinds == {"products"} and graph.binary and bool(graph.nodes.cost.max() < np.inf)


@dataclass(frozen=True)
class Spins:
    """The anchor is the last node, ``first < second``, and no edge repeats. A solution gives sides."""

    count: int
    first: Ints
    second: Ints
    weight: Floats
    constant: float

    @staticmethod
    def of(graph: Graph) -> Spins:
        """From a graph of binaries. Only its nodes and its products count."""
        (one, other, reward), cost, anchor = graph.products, graph.nodes.cost, graph.variable_count
        opposed = (one ^ other) & 1 == 1
        given = (sums(one, reward, len(cost)) + sums(other, reward, len(cost))) / 2
        field = np.diff((cost - given).reshape(-1, 2)).ravel()
        exact = is_whole(reward).all() and is_whole(cost).all()
        residue = 0.0 if exact else RESIDUE * (np.abs(cost) + given).reshape(-1, 2).sum(axis=1)
        held = ints(np.flatnonzero(np.abs(field) > residue))
        return Spins(
            anchor + 1,
            np.append(one >> 1, held),
            np.append(other >> 1, np.full_like(held, anchor)),
            np.append(np.where(opposed, -reward, reward) / 2, field[held]),
            graph.constant + float((cost - given)[::2].sum() + reward[opposed].sum() / 2),
        )

    @cached_property
    def arcs(self) -> Arcs:
        start, order = group(np.append(self.first, self.second), self.count)
        return Arcs(start, np.append(self.second, self.first)[order], ints(order % max(len(self.first), 1)))

    def cut(self, sides: Mask) -> Mask:
        """Which edges have ends that differ. ``sides`` may have a column for each of several solutions."""
        return sides.take(self.first, axis=0) != sides.take(self.second, axis=0)

    def cost(self, sides: Mask) -> Array:
        return self.constant + np.einsum("e,e...->...", self.weight, self.cut(sides))

    @staticmethod
    def labels(sides: Mask) -> Ints:
        return ints(2 * np.arange(len(sides) - 1) + (sides[:-1] != sides[-1]))

    @staticmethod
    def sides(labels: Ints) -> Mask:
        return np.append(labels & 1 == 1, False)

    def tie(self, edges: Array, cut: Mask) -> Ties:
        """Make these edges in turn as ``cut`` says of each edge, but for those that earlier ones decide."""
        return tied(self.count, self.first[edges], self.second[edges], cut[edges])

    def contracted(self, ties: Ties) -> Spins:
        """A node for each cluster. Solutions cost what their expansions do."""
        one, other, opposed = ties.cluster[self.first], ties.cluster[self.second], self.cut(ties.flipped)
        keys = np.minimum(one, other) * np.int64(ties.size) + np.maximum(one, other)
        keys, weight = merge(keys[one != other], np.where(opposed, -self.weight, self.weight)[one != other])
        first, second = map(ints, np.divmod(keys[weight != 0], ties.size))
        return Spins(ties.size, first, second, weight[weight != 0], float(self.cost(ties.flipped)))

    def reduction(self, ties: Ties) -> Reduction:
        """The graph that is left of the one that these spins came from."""
        smaller = self.contracted(ties)
        one, other, weight = 2 * smaller.first + 1, 2 * smaller.second + 1, smaller.weight
        joint = smaller.second < ties.size - 1
        assembly = Assembly(2 * np.arange(ties.size))
        assembly.constant = smaller.constant
        assembly.add_terms(Terms(one, ints(np.where(joint, other - 1, NONE)), weight))
        assembly.add_terms(Terms(one - 1, other, weight).select(joint))
        return Reduction(assembly.graph(), lambda labels: self.labels(ties.expand(self.sides(labels))))


class Ties(NamedTuple):
    """Clusters of nodes that move together. The anchor's is the last, and the anchor is not flipped."""

    size: int
    cluster: Ints
    flipped: Mask  # whether a node is on the other side than its cluster

    def expand(self, sides: Mask) -> Mask:
        return sides[self.cluster] ^ self.flipped

    def project(self, sides: Mask) -> Mask:
        """The clusters' sides, for columns of solutions that keep the ties."""
        projected = np.empty((self.size, sides.shape[1]), np.bool_)
        projected[self.cluster] = sides ^ self.flipped[:, np.newaxis]
        return projected


def tied(count: int, one: Array, other: Array, opposed: Mask) -> Ties:
    """Tie these pairs of nodes in turn, passing over those that are tied already."""
    root, flipped = np.arange(count, dtype=np.int32), np.zeros(count, np.bool_)
    _tie(ints(one), ints(other), opposed, root, flipped)
    number = ints(starts(root == np.arange(count)))
    return Ties(int(number[-1]), number[root], flipped)


@inline
def _find(root: Ints, flipped: Mask, node: int) -> tuple[int, bool]:
    opposed = False
    while root[node] != node:
        flipped[node] ^= flipped[root[node]]
        root[node] = root[root[node]]
        opposed, node = opposed ^ flipped[node], root[node]
    return node, opposed


@kernel
def _tie(first: Ints, second: Ints, cut: Mask, root: Ints, flipped: Mask) -> None:
    """Union-find with parities. A cluster's root is its last node."""
    for edge in range(len(first)):
        one, one_flipped = _find(root, flipped, first[edge])
        other, other_flipped = _find(root, flipped, second[edge])
        if one != other:
            root[min(one, other)] = max(one, other)
            flipped[min(one, other)] = one_flipped ^ other_flipped ^ cut[edge]
    for node in range(len(root) - 1, -1, -1):
        flipped[node] ^= flipped[root[node]]
        root[node] = root[root[node]]
