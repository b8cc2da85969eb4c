"""Dynamic local search for large independent sets of equal weights (Pullan and Hoos 2006), on bitsets.

A climb adds vertices while it can, and otherwise swaps one for another, always choosing the vertex that
has ended the fewest recent climbs. That finds sets hidden among vertices of high degree. Each vertex's
number of neighbours in the set is kept in bit planes, so that a move costs a few words, not its degree.
"""

from typing import NamedTuple

import numpy as np

from mapopt import bits
from mapopt.arrays import Ints, Offsets
from mapopt.bits import Words
from mapopt.factors.covering import Adjacency
from mapopt.factors.nodes import NONE
from mapopt.jit import copy, inline, kernel, unsigned
from mapopt.primal.trail import Record, uniform

PENALISED = 0.75  # penalties fade at the pace that leaves this part of the vertices with one
WORD_WORK = 28  # nanoseconds, roughly, for each word of a row in one move
PLANES = 6
MOST_MEMBERS = 2**PLANES - 1  # larger sets could overflow the counts, and are not what climbs are good at
CLIMBS, DELAY, LARGEST = range(3)


class Plateaus(NamedTuple):
    matrix: Words  # each vertex's neighbours
    planes: Words  # for each word of a row, PLANES words: bit k of those vertices' counts
    sets: Words  # the set; the vertices used in this climb; the set at its last addition; the best set
    penalty: Ints
    counters: Offsets  # climbs since penalties last faded, how many it takes, and the best set's size

    @staticmethod
    def of(graph: Adjacency) -> "Plateaus":
        count = len(graph.start) - 1
        planes = bits.empty_sets(PLANES, count).ravel()
        return Plateaus(
            graph.matrix(), planes, bits.empty_sets(4, count), np.zeros(count, np.int32), np.array([0, 2, 0])
        )


@kernel
def climb(state: Plateaus, scalars: np.ndarray, until: int) -> None:
    """Climb until the work reaches ``until``, each time from the last vertex of the climb before."""
    now, inside, used, summit = scalars[0], state.sets[0], state.sets[1], state.sets[2]
    vertex = int(uniform(now) * len(state.penalty))
    while now.work < until:
        for word in range(len(inside)):
            inside[word] = used[word] = 0
        for place in range(len(state.planes)):
            state.planes[place] = 0
        used[-1] = ~(bits.bit(len(state.penalty)) - np.uint64(1)) if len(state.penalty) % 64 else np.uint64(0)
        size, move = 0, vertex
        while move != NONE and size < MOST_MEMBERS:
            vertex, now.work = move, now.work + WORD_WORK * len(inside)
            size += _push(state, vertex)
            move = _least_penalised(state, now, 0)
            if move == NONE and size > state.counters[LARGEST]:
                state.counters[LARGEST] = size
                copy(state.sets[3], inside)
            if move == NONE and bits.count_common(inside, summit):
                move = _least_penalised(state, now, 1)
        _penalise(state)


@inline
def _push(state: Plateaus, vertex: int) -> int:
    """Put a vertex in, in place of its one neighbour in the set if it has one. Returns the growth."""
    inside, growth = state.sets[0], 1
    for word in range(len(inside)):
        clash = inside[word] & state.matrix[unsigned(vertex), word]
        if clash:
            inside[word] ^= clash
            _count(state, 64 * word + bits.lowest(clash), ~np.uint64(0))
            growth = 0
    bits.insert(inside, vertex)
    bits.insert(state.sets[1], vertex)
    _count(state, vertex, np.uint64(0))
    if growth:
        copy(state.sets[2], inside)
    return growth


@inline
def _count(state: Plateaus, vertex: int, down: bits.Word) -> None:
    """Add one to the counts of a vertex's neighbours, or with ``down`` all ones, take one off."""
    for word in range(state.matrix.shape[1]):
        carry = state.matrix[unsigned(vertex), word]
        for plane in range(PLANES):
            old = state.planes[unsigned(PLANES * word + plane)]
            state.planes[unsigned(PLANES * word + plane)], carry = old ^ carry, (old ^ down) & carry


@inline
def _least_penalised(state: Plateaus, now: Record, neighbours: int) -> int:
    """An unused vertex with no neighbour in the set, or with one; ties are broken at random."""
    chosen, least, ties = NONE, 1 << 30, 0
    for word in range(state.matrix.shape[1]):
        odd = state.planes[unsigned(PLANES * word)]
        barred = state.sets[1, word] | (~odd if neighbours else odd)
        for plane in range(1, PLANES):
            barred |= state.planes[unsigned(PLANES * word + plane)]
        free = ~barred
        while free:
            vertex, free = 64 * word + bits.lowest(free), bits.without_lowest(free)
            if state.penalty[vertex] <= least:
                ties, least = ties + 1 if state.penalty[vertex] == least else 1, state.penalty[vertex]
                chosen = vertex if ties == 1 or uniform(now) * ties < 1 else chosen
    return chosen


@inline
def _penalise(state: Plateaus) -> None:
    for word, members in enumerate(state.sets[0]):
        while members:
            state.penalty[64 * word + bits.lowest(members)] += 1
            members = bits.without_lowest(members)
    state.counters[CLIMBS] += 1
    if state.counters[CLIMBS] >= state.counters[DELAY]:
        penalised = 0
        for vertex, penalty in enumerate(state.penalty):
            penalised += penalty > 0
            state.penalty[vertex] = max(penalty - 1, 0)
        slower = penalised < PENALISED * len(state.penalty)
        state.counters[CLIMBS], state.counters[DELAY] = (
            0,
            max(2, state.counters[DELAY] + (1 if slower else -1)),
        )
