"""The graph of conflicts between labels, and a cover of its edges by large cliques.

The cover is greedy. A clique grows by the candidate that leaves the most candidates. One is grown from
each label, which finds the large cliques that a bound needs, and then more until each conflict is in one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Ints, Mask, Offsets, ints, lengths, starts
from mapopt.bits import Words, contains, count_common, discard, empty_sets, insert
from mapopt.factors.cliques import Cliques
from mapopt.factors.graph import Graph
from mapopt.factors.nodes import NONE, Nodes
from mapopt.jit import helper, inline, kernel, view

SPARE_ENTRIES = 20_000_000  # what long cliques may add to a conflict graph: 80 MB
SHORT_CLIQUE = 4  # up to this length, a clique's pairs take about as much room as the clique
MATRIX_NODES = 4096  # up to here, a bit matrix stays in the cache
TRIALS = 32  # candidates compared for each place in a clique
CAREFUL_WORK = 100_000_000  # steps after which the cover stops comparing candidates
SLICE_WORK = 5_000_000  # steps between returns to Python


class Adjacency(NamedTuple):
    """Node ``v`` has the neighbours ``neighbour[start[v]:start[v + 1]]``, distinct and in order."""

    start: Offsets
    neighbour: Ints

    def matrix(self, order: Ints | None = None) -> Words:
        """Each node's neighbours as a row of bits, with the nodes renumbered into any ``order`` given."""
        size = len(self.start) - 1
        matrix = empty_sets(size, size)
        _fill_matrix(self, ints(np.arange(size) if order is None else order.argsort()), matrix)
        return matrix


@view
def neighbours(graph: Adjacency, node: int) -> Ints:
    return graph.neighbour[graph.start[node] : graph.start[node + 1]]


@kernel
def _fill_matrix(graph: Adjacency, number: Ints, matrix: Words) -> None:
    for node in range(len(matrix)):
        for other in neighbours(graph, node):
            insert(matrix[number[node]], number[other])


def oversized(cliques: Cliques) -> Mask:
    """The cliques that ``conflict_graph`` leaves out: the longest, if their pairs are too many to list."""
    count = lengths(cliques.start)
    long = np.sort(count[count > SHORT_CLIQUE])
    excess = long[(long * (long - 1)).cumsum() > SPARE_ENTRIES]
    return count >= excess[0] if len(excess) else np.zeros(len(count), np.bool_)


def _select(cliques: Cliques, keep: Mask) -> Cliques:
    count = lengths(cliques.start)
    return cliques if keep.all() else Cliques(starts(count[keep]), cliques.label[keep.repeat(count)])


def conflict_graph(cliques: Cliques, nodes: Nodes) -> Adjacency:
    """For each label, those that share a clique with it. ``oversized`` cliques are left out."""
    return adjacency(_select(cliques, ~oversized(cliques)), len(nodes.cost))


def adjacency(cliques: Cliques, size: int) -> Adjacency:
    """The graph on ``size`` nodes that joins every two members of a clique."""
    degree = np.zeros(size, np.int64)
    _count_pairs(cliques, degree)
    start = starts(degree)
    loose, ordered = (Adjacency(start, np.empty(start[-1], np.int32)) for _ in range(2))
    _list_pairs(cliques, start[:-1].copy(), loose.neighbour)
    _transpose(loose, start[:-1].copy(), ordered.neighbour)
    return Adjacency(start, ordered.neighbour[: start[-1]])


@kernel
def _count_pairs(cliques: Cliques, degree: Offsets) -> None:
    for clique in range(len(cliques.start) - 1):
        first, end = cliques.start[clique], cliques.start[clique + 1]
        for place in range(first, end):
            degree[cliques.label[place]] += end - first - 1


@kernel
def _list_pairs(cliques: Cliques, cursor: Offsets, neighbour: Ints) -> None:
    for clique in range(len(cliques.start) - 1):
        for place in range(cliques.start[clique] + 1, cliques.start[clique + 1]):
            for earlier in range(cliques.start[clique], place):
                one, other = cliques.label[place], cliques.label[earlier]
                neighbour[cursor[one]], neighbour[cursor[other]] = other, one
                cursor[one] += 1
                cursor[other] += 1


@kernel
def _transpose(loose: Adjacency, cursor: Offsets, neighbour: Ints) -> None:
    """Transposing a symmetric graph sorts its lists. Repeats are dropped, and ``start`` is closed up."""
    start = loose.start
    for node in range(len(cursor)):
        for other in neighbours(loose, node):
            neighbour[cursor[other]] = node
            cursor[other] += 1
    end = 0
    for node in range(len(cursor)):
        first, start[node], last = start[node], end, NONE
        for other in neighbour[first : cursor[node]]:
            neighbour[end] = other
            end += other != last
            last = other
    start[-1] = end


class _Cover(NamedTuple):
    """The cliques so far, as entries that are also chained by node, and the scratch space to grow one."""

    graph: Adjacency
    matrix: Words  # no rows if the graph is large
    latest: Ints  # each node's last entry
    entries: Ints  # rows of: a node, its previous entry, the first entry of the clique, and its end
    covered_with: Ints  # the last root known to share a clique with each node
    candidates: Ints
    candidate_bits: Words
    counters: Offsets


_TURN, _USED, _WORK = range(3)
_NODE, _PREVIOUS, _FIRST, _END = range(4)


def clique_cover(cliques: Cliques, nodes: Nodes, stopped: Callable[[], bool] = lambda: False) -> Cliques:
    """Maximal cliques that allow the same solutions, unless stopped. ``oversized`` ones stay as they are."""
    huge = oversized(cliques)
    listed = _select(cliques, ~huge)
    uses = np.bincount(listed.label, minlength=len(nodes.cost))
    if uses.max(initial=0) <= 1:  # lists that share no label cannot grow
        return cliques
    label, number = ints(np.flatnonzero(uses)), ints((uses > 0).cumsum() - 1)
    found = cover_edges(adjacency(listed._replace(label=number[listed.label]), len(label)), stopped)
    if found is None:
        return cliques
    kept = _select(cliques, huge)
    start = np.concatenate([found.start, found.start[-1] + kept.start[1:]])
    return Cliques(start, np.concatenate([label[found.label], kept.label]))


def cover_edges(graph: Adjacency, stopped: Callable[[], bool]) -> Cliques | None:
    """Maximal cliques of a graph, with each edge in at least one."""
    size = len(graph.start) - 1
    cover = _Cover(
        graph,
        graph.matrix() if size <= MATRIX_NODES else empty_sets(0, 0),
        np.full(size, NONE, np.int32),
        np.empty((len(graph.neighbour) + size, 4), np.int32),
        np.full(size, NONE, np.int32),
        np.empty(size, np.int32),
        empty_sets(1, size)[0],
        np.zeros(3, np.int64),
    )
    while cover.counters[_TURN] < 2 * size:
        if stopped():
            return None
        if cover.counters[_USED] + size > len(cover.entries):
            cover = cover._replace(entries=np.concatenate([cover.entries, cover.entries]))
        _extend_cover(cover)
    entries = cover.entries[: cover.counters[_USED]]
    first = np.flatnonzero(entries[:, _FIRST] == np.arange(len(entries), dtype=np.int32))
    return Cliques(np.append(first, len(entries)), ints(entries[:, _NODE]))


@kernel
def _extend_cover(cover: _Cover) -> None:
    """Each node has two turns as the root: one for its best clique, and one for its uncovered edges."""
    counters, size = cover.counters, len(cover.latest)
    pause = counters[_WORK] + SLICE_WORK
    while counters[_TURN] < 2 * size:
        root, first_turn = counters[_TURN] % size, counters[_TURN] < size
        around = neighbours(cover.graph, root)
        entry = cover.latest[root]
        while entry != NONE:
            _mark_covered(cover, root, cover.entries[entry, _FIRST], cover.entries[entry, _END])
            entry = cover.entries[entry, _PREVIOUS]
        for other in around:
            if cover.covered_with[other] != root:
                if counters[_WORK] > pause or counters[_USED] + size > len(cover.entries):
                    return
                end = _grow(cover, root, NONE if first_turn else other)
                _keep_if_new(cover, root, end)
                if first_turn:
                    break
        counters[_TURN] += 1


@inline
def _mark_covered(cover: _Cover, root: int, first: int, end: int) -> None:
    for entry in range(first, end):
        cover.covered_with[cover.entries[entry, _NODE]] = root


@inline
def _keep_if_new(cover: _Cover, root: int, end: int) -> None:
    """Keep the clique just grown, if it covers a new edge of the root."""
    entries, first = cover.entries, cover.counters[_USED]
    fresh = False
    for entry in range(first + 1, end):
        fresh |= cover.covered_with[entries[entry, _NODE]] != root
    if fresh:
        for entry in range(first, end):
            node = entries[entry, _NODE]
            entries[entry, _PREVIOUS], entries[entry, _FIRST] = cover.latest[node], first
            entries[entry, _END], cover.latest[node] = end, entry
        _mark_covered(cover, root, first, end)
        cover.counters[_USED] = end


@helper
def _grow(cover: _Cover, root: int, second: int) -> int:
    """Write a maximal clique after the entries in use, and return its end. ``second`` may be NONE."""
    candidates, end = cover.candidates, cover.counters[_USED]
    around, node = neighbours(cover.graph, root), second
    if second == NONE:
        node = root
    else:
        cover.entries[end, _NODE] = root
        end += 1
        if len(neighbours(cover.graph, second)) < len(around):
            around, node = neighbours(cover.graph, second), root
    count = 0
    for other in around:
        if second == NONE or _adjacent(cover, node, other):
            candidates[count] = other
            insert(cover.candidate_bits, other)
            count += 1
    cover.counters[_WORK] += 4 * len(around)
    cover.entries[end, _NODE] = root if second == NONE else second
    while count:
        end += 1
        node = cover.entries[end, _NODE] = _best_candidate(cover, root, count, second != NONE)
        before, count = count, 0
        for other in candidates[:before]:
            if _adjacent(cover, node, other):
                candidates[count] = other
                count += 1
            else:
                discard(cover.candidate_bits, other)
        cover.counters[_WORK] += before
    return end + 1


@helper
def _best_candidate(cover: _Cover, root: int, count: int, covering: bool) -> int:
    """The candidate with the most neighbours among the others. Uncovered edges break ties."""
    careful = cover.counters[_WORK] < CAREFUL_WORK
    trials = (TRIALS if covering else 4 * TRIALS) if careful else 1
    best, best_score = cover.candidates[0], -1
    for covered in range(2):
        for node in cover.candidates[: count if count > 1 else 0]:
            if (cover.covered_with[node] == root) == covered:
                score = _degree_among(cover, node, count) if careful else 0
                if score > best_score:
                    best, best_score = node, score
                trials -= 1
                if trials == 0 or score == count - 1:
                    return best
    return best


@inline
def _degree_among(cover: _Cover, node: int, count: int) -> int:
    if len(cover.matrix):
        cover.counters[_WORK] += 4 + len(cover.candidate_bits)
        return count_common(cover.matrix[node], cover.candidate_bits)
    around, degree = neighbours(cover.graph, node), 0
    cover.counters[_WORK] += min(len(around), 8 * count)
    if len(around) > 8 * count:  # a binary search costs about as much as eight bit tests
        for other in cover.candidates[:count]:
            degree += _adjacent(cover, node, other)
    else:
        for other in around:
            degree += contains(cover.candidate_bits, other)
    return degree


@inline
def _adjacent(cover: _Cover, node: int, other: int) -> bool:
    if len(cover.matrix):
        return contains(cover.matrix[node], other)
    return is_listed(neighbours(cover.graph, node), other)


@helper
def is_listed(ordered: Ints, wanted: int) -> bool:
    low, count = 0, len(ordered)
    while count > 1:
        half = count >> 1
        low += half * (ordered[low + half] <= wanted)
        count -= half
    return ordered[low] == wanted


def covered(graph: Graph, stopped: Callable[[], bool] = lambda: False) -> Graph:
    """The same graph with its conflicts covered by maximal cliques, which gives a far tighter LP."""
    return (
        graph._replace(cliques=clique_cover(graph.cliques, graph.nodes, stopped)) if graph.cliques else graph
    )


def breadth_first(graph: Adjacency, seeds: Ints) -> tuple[Ints, Ints]:
    """The seeds in breadth-first order among themselves, and the number of the piece that each is in."""
    waiting, order, piece = (
        np.zeros(len(graph.start) - 1, np.bool_),
        np.empty_like(seeds),
        np.empty_like(seeds),
    )
    waiting[seeds] = True
    _flood(graph, waiting, seeds, order, piece)
    return order, piece


@kernel
def _flood(ties: Adjacency, waiting: Mask, seeds: Ints, order: Ints, piece: Ints) -> None:
    done = found = 0
    for number, seed in enumerate(seeds):
        if waiting[seed]:
            waiting[seed], order[found] = False, seed
            found += 1
        while done < found:
            node, piece[done] = order[done], number
            done += 1
            for other in ties.neighbour[ties.start[node] : ties.start[node + 1]]:
                if waiting[other]:
                    waiting[other], order[found] = False, other
                    found += 1
