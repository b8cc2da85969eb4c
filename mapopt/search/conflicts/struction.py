"""The extended weighted struction (Gellner, Lamm, Schulz, Strash and Zavalnij, 2021).

An optimum has either a node or an independent set of its neighbours that outweighs it. So the node is
taken, and it and its neighbours give way to a clique with one new node for each such set, which weighs
the excess. With no set this is neighbourhood removal; it also folds paths, funnels and twins.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Offsets
from mapopt.bits import lowest
from mapopt.factors.nodes import NONE
from mapopt.jit import helper, inline
from mapopt.search.conflicts.packing import FREE
from mapopt.search.conflicts.workspace import (
    Workspace,
    add_node,
    adjacent,
    append,
    enqueue,
    fresh_stamp,
    listed,
    note,
    remove,
    take,
)

MAX_DEGREE = 32  # of the centre; its neighbours are bits of one word
MAX_SETS = 60  # more than this never shrink again
MAX_STEPS = 500  # in listing the sets, most of which may be too light


class Sets(NamedTuple):
    """Scratch space. A set is a mask over the centre's neighbours."""

    compatible: Offsets  # for each neighbour, the later ones that it has no conflict with
    members: Offsets
    excess: Floats
    stack: Offsets  # rows of: a set, and the neighbours that may still join it
    stack_weight: Floats

    @staticmethod
    def empty() -> "Sets":
        masks, stack = np.zeros(MAX_DEGREE, np.int64), np.zeros((MAX_DEGREE + 1, 2), np.int64)
        return Sets(masks, np.zeros(MAX_SETS, np.int64), np.zeros(MAX_SETS), stack, np.zeros(len(stack)))


@helper
def apply_struction(space: Workspace, sets: Sets, centre: int, extra_nodes: int, extra_edges: int) -> bool:
    """Apply it unless the graph would grow by more than this. The scratch has the centre's neighbours."""
    degree = space.nodes[centre].degree
    limit = min(degree + 1 + extra_nodes, MAX_SETS)
    if degree > MAX_DEGREE or not _compare_neighbours(space, sets, centre, limit):
        return False
    count = _list_sets(space, sets, centre, limit)
    if count == NONE:
        return False
    end, lost = _list_border(space, centre)
    edges, room = count * (count - 1) // 2, 0
    for other in space.scratch[degree:end]:
        room += 4 * (space.nodes[other].length + count + 1)
        for members in sets.members[:count]:
            edges += members & ~space.nodes[other].mark != 0
    tally = space.tally[0]
    tally.work += (end - degree) * count
    fits = (
        (tally.pool + room + count * (end + count) <= len(space.pool))
        & (tally.nodes + count <= len(space.nodes))
        & (tally.log + count * (degree + 1) <= len(space.log))
    )
    if edges - lost > extra_edges or not fits:
        return False
    _replace(space, sets, centre, count, end)
    return True


@inline
def _compare_neighbours(space: Workspace, sets: Sets, centre: int, limit: int) -> bool:
    """Fill ``compatible``. Fails if a neighbour is not free, or single ones and pairs are too many sets."""
    nodes, around = space.nodes, space.scratch[: space.nodes[centre].degree]
    for place, node in enumerate(around):
        shortfall = nodes[centre].weight - nodes[node].weight
        sets.compatible[place] = 0
        limit -= shortfall < 0
        for earlier in range(place):
            if not adjacent(space, node, around[earlier]):
                sets.compatible[earlier] |= 1 << place
                limit -= nodes[around[earlier]].weight > shortfall
        if limit < 0 or nodes[node].role != FREE:
            return False
    return True


@inline
def _list_sets(space: Workspace, sets: Sets, centre: int, limit: int) -> int:
    """List the independent sets that outweigh the centre. Returns their number, or NONE past the limit."""
    stack, weight = sets.stack, sets.stack_weight
    stack[0, 0], stack[0, 1], weight[0] = (
        0,
        (1 << space.nodes[centre].degree) - 1,
        -space.nodes[centre].weight,
    )
    depth = count = 0
    for _ in range(MAX_STEPS):
        while stack[depth, 1] == 0:
            depth -= 1
            if depth < 0:
                return count
        place = lowest(stack[depth, 1])
        stack[depth, 1] ^= 1 << place
        members, excess = (
            stack[depth, 0] | 1 << place,
            weight[depth] + space.nodes[space.scratch[place]].weight,
        )
        stack[depth + 1, 0], stack[depth + 1, 1] = members, stack[depth, 1] & sets.compatible[place]
        depth += 1
        weight[depth] = excess
        space.tally[0].work += 2
        if excess > 0:
            if count == limit:
                break
            sets.members[count], sets.excess[count] = members, excess
            count += 1
    return NONE


@inline
def _list_border(space: Workspace, centre: int) -> tuple[int, int]:
    """List the nodes two steps away, in order, after the neighbours. Returns the end, and the edges lost.

    Each one's mark becomes the complement of the mask of the neighbours that it meets: no stamp is negative.
    """
    nodes, scratch, degree = space.nodes, space.scratch, space.nodes[centre].degree
    inner = nodes[centre].mark = fresh_stamp(space)
    for node in scratch[:degree]:
        nodes[node].mark = inner
        for other in listed(space, node):
            nodes[other].mark = max(nodes[other].mark, 0)
        space.tally[0].work += 2 * nodes[node].length
    end = ends_lost = degree
    for place in range(degree):
        for other in listed(space, scratch[place]):
            record = nodes[other]
            if record.alive:
                ends_lost += 1 if record.mark == inner else 2
                if record.mark != inner:
                    if record.mark >= 0:
                        record.mark, scratch[end] = ~0, other
                        end += 1
                    record.mark &= ~(1 << place)
    return end, ends_lost // 2


@inline
def _replace(space: Workspace, sets: Sets, centre: int, count: int, end: int) -> None:
    tally, degree = space.tally[0], space.nodes[centre].degree
    border, first = space.scratch[degree:end], tally.nodes
    _sort(border)
    take(space, centre)
    for node in space.scratch[:degree]:
        remove(space, node)
    for index in range(count):
        members = sets.members[index]
        node = add_node(space, sets.excess[index], len(border) + count)
        note(space, node, ~centre)
        for place in range(degree):
            if members >> place & 1:
                note(space, node, space.scratch[place])
        for place in range(len(border) + index):
            other = border[place] if place < len(border) else first + place - len(border)
            if other >= first or members & ~space.nodes[other].mark:
                append(space, node, other)
                append(space, other, node)
                tally.edges += 1
        tally.work += 4 * space.nodes[node].degree
        enqueue(space, 0, node)


@inline
def _sort(values: Ints) -> None:
    """Shell's sort, since numba's own allocates."""
    gap = len(values)
    while gap > 1:
        gap = gap // 3 + 1 if gap > 8 else 1
        for place in range(gap, len(values)):
            value, hole = values[place], place
            while hole >= gap and values[hole - gap] > value:
                values[hole] = values[hole - gap]
                hole -= gap
            values[hole] = value
