"""The cuts of a Gomory-Hu tree, among which is a least cut between any two nodes (Gusfield 1990).

It takes a maximum flow for each node, in a small graph, and a search asks for thousands of trees. scipy's
maximum flow takes longer to call than these flows take to find.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Mask, Offsets, floats, group, ints
from mapopt.jit import copy, helper, kernel

DRY = 1e-9  # an arc with less room than this is full
UNSEEN, SOURCE = -1, -2  # in place of the arc by which a node was reached


class _Arcs(NamedTuple):
    """Edge ``e`` has the arcs ``2e`` and ``2e + 1``. ``leaving`` lists them by their tails."""

    start: Offsets
    leaving: Offsets
    head: Ints
    capacity: Floats
    room: Floats
    came_by: Offsets
    queue: Ints


def tree_cuts(size: int, first: Array, second: Array, capacity: Floats) -> tuple[Mask, Floats]:
    """A row for each cut, with the nodes on the side away from node 0, and the capacities of the cuts."""
    ends = np.column_stack([first, second])
    scratch: tuple[Array, Array, Array] = (
        np.empty(ends.size),
        np.empty(size, np.int64),
        np.empty(size, np.int32),
    )
    arcs = _Arcs(
        *group(ends.ravel(), size), ints(ends[:, ::-1]).ravel(), floats(capacity).repeat(2), *scratch
    )
    value, side = np.zeros(size), np.zeros((size, size), np.bool_)
    _grow(arcs, np.zeros(size, np.int64), value, side)
    return side[1:], value[1:]


@kernel
def _grow(arcs: _Arcs, parent: Offsets, value: Floats, side: Mask) -> None:
    """``value[v]`` is the cut between ``v`` and its parent, and ``side[v]`` the subtree of ``v``."""
    for source in range(1, len(parent)):
        sink = parent[source]
        value[source] = flow = _maximum_flow(arcs, source, sink)
        for node in range(len(parent)):
            if node != source and parent[node] == sink and arcs.came_by[node] != UNSEEN:
                parent[node] = source
        if arcs.came_by[parent[sink]] != UNSEEN:
            parent[source], parent[sink] = parent[sink], source
            value[source], value[sink] = value[sink], flow
    for node in range(len(parent)):
        above = node
        while above != 0:
            side[above, node] = True
            above = parent[above]


@helper
def _maximum_flow(arcs: _Arcs, source: int, sink: int) -> float:
    """Augment along shortest paths. The nodes that were reached last are the source's side of a least cut."""
    copy(arcs.room, arcs.capacity)
    flow = 0.0
    while True:
        for node in range(len(arcs.came_by)):
            arcs.came_by[node] = UNSEEN
        arcs.came_by[source], arcs.queue[0], done, queued = SOURCE, source, 0, 1
        while done < queued and arcs.came_by[sink] == UNSEEN:
            tail, done = arcs.queue[done], done + 1
            for place in range(arcs.start[tail], arcs.start[tail + 1]):
                arc = arcs.leaving[place]
                if arcs.room[arc] > DRY and arcs.came_by[arcs.head[arc]] == UNSEEN:
                    arcs.came_by[arcs.head[arc]], arcs.queue[queued] = arc, arcs.head[arc]
                    queued += 1
        if arcs.came_by[sink] == UNSEEN:
            return flow
        amount, arc = np.inf, arcs.came_by[sink]
        while arc != SOURCE:
            amount, arc = min(amount, arcs.room[arc]), arcs.came_by[arcs.head[arc ^ 1]]
        flow, arc = flow + amount, arcs.came_by[sink]
        while arc != SOURCE:
            arcs.room[arc] -= amount
            arcs.room[arc ^ 1] += amount
            arc = arcs.came_by[arcs.head[arc ^ 1]]
