"""Find the triangles or squares of edges with the greatest guaranteed gain (Sontag et al. 2008).

The gain of a ring is the least sum of its edges' beliefs over one labelling of the ring. Large
domains are coarsened first: the best few labels stay apart, and the rest share one state.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Matrix, Offsets, ints, owners
from mapopt.factors.nodes import NONE
from mapopt.jit import helper, kernel
from mapopt.tighten.beliefs import Beliefs
from mapopt.tighten.cuts import Cluster

STATES = {3: (8, 14, 24), 4: (5, 8)}  # by ring length; finer clusters cost more, and are a last resort
MAX_COARSE = 5_000_000  # entries of the finer tables
EFFORT = 20_000_000  # steps of one search, some tens of milliseconds
LEAST_GAIN = 1e-7  # of the typical cost


class _Coarse(NamedTuple):
    """``table[end, x, y]`` is an edge's belief seen from one end, an end being a place in ``variable``."""

    table: Array
    states: Offsets  # of each variable
    variable: Ints
    star_start: Offsets
    star: Offsets


class _Found(NamedTuple):
    """The best ring through each edge tried, and scratch space."""

    ring: Array
    gain: Floats
    closing: Offsets  # for each variable, its end of the edge back to the ring's first variable
    paths: Matrix


def frustrated_rings(beliefs: Beliefs, length: int) -> list[Cluster]:
    """The best ring through each edge that the decoded labels do not satisfy, best first."""
    clusters: list[Cluster] = []
    for most in STATES[length] if len(beliefs.edges) >= length else []:
        clusters = _best_rings(beliefs, length, most)
        if clusters or most >= beliefs.sizes.max() or len(beliefs.edges) * (2 * most) ** 2 > MAX_COARSE:
            break
    return clusters


def _best_rings(beliefs: Beliefs, length: int, most: int) -> list[Cluster]:
    state, coarse = _coarsen(beliefs, most)
    regret = coarse.table[::2, 0, 0]  # state 0 is each variable's best label
    edges = np.flatnonzero(regret > LEAST_GAIN * beliefs.scale)
    edges = edges[np.argsort(-regret[edges], kind="stable")]
    found = _Found(
        np.zeros((len(edges), length), np.int32),
        np.zeros(len(edges)),
        np.full(len(beliefs.sizes), NONE, np.int64),
        np.zeros((2, most)),
    )
    _search(coarse, edges, found)
    clusters = []
    for best in np.argsort(-found.gain, kind="stable")[: 2 * beliefs.wanted]:
        gain, variables = float(found.gain[best]), found.ring[best].tolist()
        if gain > LEAST_GAIN * beliefs.scale:
            whole = beliefs.sizes[variables].max() <= most
            groups = (
                None
                if whole
                else [state[beliefs.start[v] : beliefs.start[v + 1]].tolist() for v in variables]
            )
            clusters.append(Cluster(variables, groups, score=gain, promise=gain))
    return clusters


def _coarsen(beliefs: Beliefs, most: int) -> tuple[Offsets, _Coarse]:
    rank = np.empty(len(beliefs.owner), np.int64)
    rank[np.lexsort((beliefs.nodes, beliefs.owner))] = np.arange(len(rank)) - beliefs.start[beliefs.owner]
    state, states = rank.clip(max=most - 1), beliefs.sizes.clip(max=most)
    width, (x, y) = states.max(), beliefs.entry_labels
    table = np.full(len(beliefs.edges) * width * width, np.inf)
    np.minimum.at(
        table, (owners(beliefs.edge_start) * width + state[x]) * width + state[y], beliefs.edge_beliefs
    )
    table = table.reshape(-1, width, width)
    both = np.stack([table, table.transpose(0, 2, 1)], axis=1).reshape(-1, width, width)
    return state, _Coarse(both, states, ints(beliefs.edges.ravel().copy()), *beliefs.stars)


@kernel
def _search(coarse: _Coarse, edges: Offsets, found: _Found) -> None:
    start, star, variable, closing = coarse.star_start, coarse.star, coarse.variable, found.closing
    squares, steps = found.ring.shape[1] == 4, 0
    for place, edge in enumerate(edges):
        first, second = variable[2 * edge], variable[2 * edge + 1]
        for end in star[start[first] : start[first + 1]]:
            closing[variable[end ^ 1]] = end ^ 1
        for onward in star[start[second] : start[second + 1]]:
            third = variable[onward ^ 1]
            for turn in range(start[third], start[third + 1] if squares else start[third] + 1):
                middle = star[turn] if squares else NONE
                last = variable[middle ^ 1] if squares else third
                steps += 1
                if closing[last] != NONE and third != first and last != second:
                    gain = _ring_gain(
                        coarse, (2 * edge, onward, middle, closing[last]), found.paths, found.gain[place]
                    )
                    steps += coarse.states[first] * coarse.states[second] * 4
                    if gain > found.gain[place]:
                        ring = found.ring[place]
                        found.gain[place], ring[0], ring[1], ring[2], ring[-1] = (
                            gain,
                            first,
                            second,
                            third,
                            last,
                        )
        for end in star[start[first] : start[first + 1]]:
            closing[variable[end ^ 1]] = NONE
        if steps > EFFORT:
            break


@helper
def _ring_gain(coarse: _Coarse, ends: tuple[int, int, int, int], paths: Matrix, beaten: float) -> float:
    """The least cost around a ring, by dynamic programming from each first state; or any up to ``beaten``."""
    gain = np.inf
    for origin in range(coarse.states[coarse.variable[ends[0]]]):
        for state in range(paths.shape[1]):
            paths[0, state] = 0.0 if state == origin else np.inf
        now = 0
        for end in ends:
            if end == NONE:
                continue
            for target in range(coarse.states[coarse.variable[end ^ 1]]):
                least = np.inf
                for state in range(coarse.states[coarse.variable[end]]):
                    least = min(least, paths[now, state] + coarse.table[end, state, target])
                paths[1 - now, target] = least
            now = 1 - now
        gain = min(gain, paths[now, origin])
        if gain <= beaten:
            break
    return gain
