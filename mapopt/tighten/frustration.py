"""Find violated cycles in bulk, by growing a small tree of shortest paths around each node in doubt.

A tree claims of each edge what is likelier, and an edge's length is the chance that this fails. Any
other edge closes a cycle, with the one claim that makes it odd. A violated cycle gets its multiplier
at once (Sonthalia and Gilbert 2020), so that the search goes on to different ones.
"""

import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints
from mapopt.factors.nodes import NONE
from mapopt.factors.spins import Arcs, Spins
from mapopt.jit import helper, kernel
from mapopt.tighten.heap import Heap, pop, push
from mapopt.tighten.parity import Cycles, charge, failure, imbalance

LEAST_VIOLATION = 0.05  # smaller ones crowd the list, and gain little
TOLL = 0.02  # on each edge, so that short cycles come first


class Tree(NamedTuple):
    """For each node. A node that has not been reached has an infinite key."""

    key: Floats  # its distance with tolls
    distance: Floats
    depth: Ints
    parent: Ints
    claim: Ints  # on the edge to its parent
    side: Ints  # according to the claims on its path
    reached: Ints
    heap: Heap

    @staticmethod
    def of(spins: Spins) -> "Tree":
        numbers = np.zeros((5, spins.count), np.int32)
        heap = Heap.empty(2 * len(spins.weight) + 1)
        return Tree(np.full(spins.count, np.inf), np.zeros(spins.count), *numbers, heap)  # type: ignore[call-arg]


class Hunt(NamedTuple):
    temperature: float
    reach: int  # arcs that one tree may scan
    effort: int  # and all of them


@kernel
def find(
    arcs: Arcs, reduced: Floats, sources: Ints, hunt: Hunt, tree: Tree, found: Cycles
) -> tuple[int, int, int]:
    """Fill ``found``, and charge the edges. Returns the numbers of cycles, sources tried and arcs scanned."""
    count = tried = scanned = 0
    coldness = 1 / hunt.temperature
    for source in sources:
        tree.key[source] = tree.distance[source] = 0.0
        tree.depth[source], tree.side[source], tree.claim[source], tree.reached[0] = 0, 0, NONE, source
        size, reached, limit = push(tree.heap, 0, 0.0, source), 1, scanned + hunt.reach
        while size and scanned < limit:
            key, node = tree.heap.key[0], tree.heap.item[0]
            size = pop(tree.heap, size)
            first, end = arcs.start[node], arcs.start[node + 1]
            if key > tree.key[node] or (end - first > hunt.reach and node != source):
                continue  # cycles through a hub are closed from its neighbours
            scanned += end - first
            for arc in range(first, end):
                head, edge = arcs.head[arc], arcs.edge[arc]
                if edge == tree.claim[node] >> 1:
                    continue
                claim = 2 * edge + (reduced[edge] < 0)
                length, side = failure(reduced, claim, coldness), tree.side[node] ^ (claim & 1)
                if tree.key[head] == np.inf:
                    if tree.distance[node] + length > 0.5:
                        continue
                    tree.reached[reached], reached = head, reached + 1
                else:
                    even = side == tree.side[head]
                    around = tree.distance[node] + tree.distance[head] + (1 - length if even else length)
                    if around < 1 - LEAST_VIOLATION and count < len(found.multiplier):
                        count += _close(tree, node, head, claim ^ even, reduced, hunt, found, count)
                        scanned += (tree.depth[node] + tree.depth[head]) // 2
                further = key + length + TOLL
                if further < tree.key[head]:
                    tree.key[head], tree.distance[head] = further, tree.distance[node] + length
                    tree.depth[head], tree.parent[head] = tree.depth[node] + 1, node
                    tree.claim[head], tree.side[head] = claim, side
                    size = push(tree.heap, size, further, head)
        for node in tree.reached[:reached]:
            tree.key[node] = np.inf
        tried += 1
        if scanned > hunt.effort or count == len(found.multiplier):
            break
    return count, tried, scanned


@helper
def _close(
    tree: Tree, one: int, other: int, claim: int, reduced: Floats, hunt: Hunt, found: Cycles, count: int
) -> bool:
    """Keep the cycle of this claim and the tree's path between its ends, if it is still violated."""
    first = found.start[count]
    if first + tree.depth[one] + tree.depth[other] >= len(found.claim):
        return False
    found.claim[first], end = claim, first + 1
    while one != other:
        if tree.depth[one] < tree.depth[other]:
            one, other = other, one
        found.claim[end], end, one = tree.claim[one], end + 1, tree.parent[one]
    claims = found.claim[first:end]
    holding, failing = imbalance(claims, reduced, 1 / hunt.temperature)
    if holding - failing < LEAST_VIOLATION:
        return False
    found.start[count + 1], found.multiplier[count] = end, hunt.temperature * math.log(holding / failing) / 2
    charge(claims, reduced, found.multiplier[count])
    return True
