"""Bound the weight of an independent set among some candidates, on bitsets.

Candidates are covered by cliques, the classes, and a node's weight may be split among several. A set has
at most one node of a class, so it weighs no more than the classes do. When no further class fits under the
weight needed, each node left is supposed taken. If unit propagation then empties a class, it and the classes
involved cannot all be met, and the least of their weights comes off the bound (Li and Quan 2010; Jiang, Li,
Liu and Manya 2018). The search need only branch on the nodes that are still left after that.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints
from mapopt.bits import Words, bit, discard, empty_sets, insert, lowest, without_lowest
from mapopt.factors.nodes import NONE
from mapopt.jit import copy, helper, inline

DENSE = 0.55  # past this share of conflicts, classes are so long that the plainest bound is the fastest
FAILURES = 2  # nodes that propagation may fail on before the rest are given up

_CLASS = np.dtype(
    [
        ("weight", "f8"),  # what no earlier node has used up
        ("spare", "f8"),  # and what is left of that while a node is on trial
        ("size", "i4"),
        ("live", "i4"),  # members that propagation has not ruled out
        ("joined", "?"),  # whether the node on trial fits in it
        ("involved", "?"),
    ],
    align=True,
)


class Colouring(NamedTuple):
    """The conflicts, and scratch space. Callers put the candidates' weights in ``weight``."""

    conflicts: Words
    weight: Floats
    residual: Floats
    classes: Array
    members: Words  # of each class
    classes_of: Words  # each node
    sets: Words
    reason: Ints  # the class whose last member ruled each node out
    queue: Ints
    work: Array  # one number: the steps counted
    dense: bool

    @staticmethod
    def of(conflicts: Words) -> "Colouring":
        size, degree = len(conflicts), np.bitwise_count(conflicts).sum(axis=1, dtype=np.float64)
        presence = (size - degree) ** 2  # how often each node is still a candidate two levels down
        return Colouring(
            conflicts,
            np.zeros(size),
            np.zeros(size),
            np.zeros(size, _CLASS),
            empty_sets(size, size),
            empty_sets(size, size),
            empty_sets(4, size),
            np.zeros(size, np.int32),
            np.zeros(size + 1, np.int32),
            np.zeros(1, np.int64),
            bool(presence @ degree > DENSE * size * presence.sum()),
        )


WAITING, _POOL, _COVERED, _LIVE = range(4)


@inline
def first_clique(colouring: Colouring, first: int, end: int) -> tuple[int, float]:
    """Append to ``queue[:end]`` a greedy clique of the waiting nodes, none of which is before word ``first``.

    Returns the new end, and the least residual in the clique.
    """
    pool, least = colouring.sets[_POOL], np.inf
    copy(pool, colouring.sets[WAITING])
    for index in range(first, len(pool)):
        word = pool[index]
        while word:
            node = colouring.queue[end] = 64 * index + lowest(word)
            end, least, row = end + 1, min(least, colouring.residual[node]), colouring.conflicts[node]
            word &= row[index]
            for later in range(index + 1, len(pool)):
                pool[later] &= row[later]
    return end, least


@helper
def cover(colouring: Colouring, candidates: Words, need: float, left: Words) -> tuple[int, float]:
    """Cover candidates by classes that weigh less than ``need`` in all. Returns their number and weight.

    ``left`` gets the candidates whose weight is not wholly covered.
    """
    residual, members, clique = colouring.residual, colouring.members, colouring.queue
    waiting, covered = colouring.sets[WAITING], colouring.sets[_COVERED]
    words, count, total, steps = len(candidates), 0, 0.0, 0
    for index in range(words):
        word = waiting[index] = candidates[index]
        left[index] = covered[index] = 0
        while word:
            node, word = 64 * index + lowest(word), without_lowest(word)
            residual[node] = colouring.weight[node]
            if residual[node] <= 0:
                waiting[index] ^= bit(node)
            steps += 1
    for first in range(words):
        while waiting[first]:
            seed = 64 * first + lowest(waiting[first])
            if total + residual[seed] >= need:
                waiting[first] ^= bit(seed)
                left[first] |= bit(seed)
                continue
            size, least = first_clique(colouring, first, 0)
            least = residual[seed] if colouring.dense else least
            for index in range(words):
                members[count, index] = 0
            for node in clique[:size]:
                residual[node] -= least
                insert(members[count], node)
                if residual[node] <= 0:
                    discard(waiting, node)
                    insert(covered, node)
            colouring.classes[count].weight = least
            count, total, steps = count + 1, total + least, steps + size + 1
    colouring.work[0] += steps * (4 + words // 2)
    return count, total


@helper
def absorb(colouring: Colouring, count: int, room: float, left: Words) -> None:
    """After ``cover``, take from ``left`` the nodes that together raise the bound by less than ``room``."""
    classes = colouring.classes
    _index_classes(colouring, count)
    failures = 0
    for index in range(len(left)):
        word = left[index]
        while word:
            node, word = 64 * index + lowest(word), without_lowest(word)
            excess = _excess(colouring, count, node, room)
            if excess < room:
                room -= max(excess, 0.0)
                left[index] ^= bit(node)
                insert(colouring.sets[_COVERED], node)
                for each in range(count):
                    classes[each].weight = classes[each].spare
                    if classes[each].joined:
                        classes[each].size += 1
                        insert(colouring.members[each], node)
                        insert(colouring.classes_of[node], each)
            else:
                failures += 1
                if failures == FAILURES:
                    return


@inline
def _index_classes(colouring: Colouring, count: int) -> None:
    """Keep only wholly covered nodes in the classes, and list each node's classes."""
    covered, classes_of = colouring.sets[_COVERED], colouring.classes_of
    for index in range(len(covered)):
        word = covered[index]
        while word:
            node, word = 64 * index + lowest(word), without_lowest(word)
            for part in range((count + 63) >> 6):
                classes_of[node, part] = 0
    for each in range(count):
        size = 0
        for index in range(len(covered)):
            word = colouring.members[each, index] = colouring.members[each, index] & covered[index]
            while word:
                insert(classes_of[64 * index + lowest(word)], each)
                size, word = size + 1, without_lowest(word)
        colouring.classes[each].size = size
        colouring.work[0] += 2 * size + len(covered)


@inline
def _excess(colouring: Colouring, count: int, node: int, room: float) -> float:
    """How much the node adds to the bound, after as many refutations as bring that under ``room``."""
    classes, excess, row = colouring.classes, colouring.weight[node], colouring.conflicts[node]
    for part in range((count + 63) >> 6):
        colouring.classes_of[node, part] = 0
    for each in range(count):
        record, index = classes[each], 0
        while index < len(row) and not colouring.members[each, index] & ~row[index]:
            index += 1
        record.spare, record.joined = record.weight, index == len(row)
        excess -= record.weight * record.joined
    colouring.work[0] += 4 * count
    while excess >= room:
        emptied = _propagate(colouring, count, node)
        if emptied == NONE:
            break
        excess -= _refute(colouring, emptied, excess)
    return excess


@inline
def _propagate(colouring: Colouring, count: int, node: int) -> int:
    """Take the node, and then each that is the last of a class. Returns a class left empty, or NONE."""
    classes, queue, live = colouring.classes, colouring.queue, colouring.sets[_LIVE]
    copy(live, colouring.sets[_COVERED])
    head, tail, cause, steps = 0, 0, NONE, count
    for each in range(count):
        record = classes[each]
        record.live = record.size if (record.spare > 0) & ~record.joined else 0  # from 0 it only falls
        record.involved, queue[tail] = False, each
        tail += record.live == 1
    while True:
        row = colouring.conflicts[node]
        for index in range(len(live)):
            word = live[index] & row[index]
            live[index] ^= word
            while word:
                other, word = 64 * index + lowest(word), without_lowest(word)
                colouring.reason[other] = cause
                for part in range((count + 63) >> 6):
                    mine = colouring.classes_of[other, part]
                    while mine:
                        each, mine = 64 * part + lowest(mine), without_lowest(mine)
                        classes[each].live -= 1
                        if classes[each].live == 0:
                            colouring.work[0] += steps
                            return each
                        queue[tail] = each
                        tail += classes[each].live == 1
                        steps += 5
        if head == tail:
            colouring.work[0] += steps
            return NONE
        cause, index = queue[head], 0
        while not colouring.members[cause, index] & live[index]:
            index += 1
        node = 64 * index + lowest(colouring.members[cause, index] & live[index])
        head, steps = head + 1, steps + 8 + 2 * len(live)


@inline
def _refute(colouring: Colouring, emptied: int, most: float) -> float:
    """Trace the classes that emptied this one, and take their least weight, up to ``most``, off each."""
    classes, queue, live = colouring.classes, colouring.queue, colouring.sets[_LIVE]
    queue[0], classes[emptied].involved = emptied, True
    head, tail, least = 0, 1, most
    while head < tail:
        each = queue[head]
        head, least = head + 1, min(least, classes[each].spare)
        for index in range(len(live)):
            word = colouring.members[each, index] & ~live[index]
            while word:
                cause, word = colouring.reason[64 * index + lowest(word)], without_lowest(word)
                if cause != NONE and not classes[cause].involved:
                    classes[cause].involved, queue[tail] = True, cause
                    tail += 1
    for each in queue[:tail]:
        classes[each].spare -= least
    colouring.work[0] += tail * (8 + len(live))
    return least
