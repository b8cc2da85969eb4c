"""Branch and bound on bitsets, for graphs of conflicts and budgets alone.

A level of the stack is an independent set, the candidates that may join it, and the branches: candidates
of which any good enough extension has one. Each branch is taken in turn and then stops being a candidate.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import copy as copied
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Offsets, ints, offsets
from mapopt.bits import (
    Words,
    bit,
    count_common,
    discard,
    empty_sets,
    highest,
    lowest,
    pack,
    unpack,
    without_lowest,
)
from mapopt.factors.covering import MATRIX_NODES
from mapopt.factors.graph import Graph
from mapopt.factors.nodes import NONE
from mapopt.factors.restriction import restrict
from mapopt.jit import copy, inline, kernel
from mapopt.search.conflicts.automorphisms import automorphisms
from mapopt.search.conflicts.colouring import Colouring, absorb, cover
from mapopt.search.conflicts.orbits import GENERATORS, Groups, stabilise
from mapopt.search.conflicts.ordering import peeled
from mapopt.search.conflicts.packing import PINNED, Packing
from mapopt.search.conflicts.pricing import best_price
from mapopt.search.prover import Prover

STEP_NANOSECONDS = 2  # about what one counted step takes
COMPACTING_WORK = 200_000, 2  # of setting up an inner prover: fixed, and for each pair of its nodes
COMPACTING_SHARE = 0.25  # the most that this may be of the work of an average branch
ROUNDING = 1e-12  # the margin on a priced bound, relative to the numbers in it

_LEVEL = np.dtype(
    [
        ("weight", "f8"),
        ("target", "f8"),  # for which the branches were chosen
        ("bound", "f8"),  # on the weight of what is left below it; infinite until asked for
        ("node", "i4"),  # the branch taken
        ("borrowed", "?"),  # its own set, and the branches given up, are another prover's
        ("symmetric", "?"),  # it has a group that moves some candidates
    ],
    align=True,
)


class _Problem(NamedTuple):
    """The nodes in search order. With several rows, ``use`` ends with their weighted sum, which is priced."""

    weight: Floats
    use: Floats  # rows by nodes

    def select(self, nodes: Ints) -> _Problem:
        return _Problem(self.weight[nodes], np.ascontiguousarray(self.use[:, nodes]))


class _Stack(NamedTuple):
    levels: Array
    candidates: Words
    branches: Words  # the last row is scratch
    capacity: Floats  # levels by rows
    depth: Offsets  # one number: the top level, or -1 when done

    @staticmethod
    def of(size: int, capacity: Floats) -> _Stack:
        levels, candidates = np.zeros(size + 1, _LEVEL), empty_sets(size + 1, size)
        levels[0], candidates[0] = (0.0, np.nan, np.inf, 0, False, False), pack(np.ones(size, np.bool_))
        branches = empty_sets(size + 2, size)
        return _Stack(levels, candidates, branches, np.tile(capacity, (size + 1, 1)), offsets([0]))


def bitset_prover(graph: Graph, rng: np.random.Generator | None = None) -> Prover | None:
    """A prover for binaries with conflicts on one label each and budgets; None for any other graph.

    Given ``rng`` it looks for symmetry, and may then skip solutions that are images of others.
    """
    if not graph.kinds <= {"cliques", "rows"} or graph.variable_count > MATRIX_NODES:
        return None
    expand: Callable[[Ints], Ints] = ints
    if not graph.binary or (graph.nodes.cost == np.inf).any():
        graph, expand = restrict(graph, graph.nodes.cost < np.inf).reduction
    if not graph.binary or not graph.variable_count:
        return None
    packing = Packing.of(graph)
    if (packing.role == PINNED).any():
        return None
    use, capacity = _with_surrogate(packing)
    fitting = pack(np.logical_and.reduce(use <= capacity[:, np.newaxis]))
    order, conflicts = peeled(packing.conflicts.matrix(), packing.weight, fitting)

    def decode(nodes: Ints) -> Ints:
        labels = packing.label ^ 1
        labels[order[nodes]] ^= 1
        return expand(labels)

    empty_cost = graph.constant + float(graph.nodes.cost[packing.label ^ 1].sum())
    problem = _Problem(packing.weight, use).select(order)
    prover = _BitsetProver(problem, Colouring.of(conflicts), capacity, empty_cost, decode)
    if (capacity < 0).any() or graph.constant == np.inf:
        prover.stack.depth[0] = -1
    elif rng and (found := automorphisms(packing.conflicts, np.vstack([packing.weight, use]), rng)):
        place = np.zeros(len(packing.label), np.int32)
        place[order] = np.arange(len(order))
        prover.groups.generate([place[image[order]] for image in found], rng)
        prover.stack.levels["symmetric"][0] = True
    return prover


def _with_surrogate(packing: Packing) -> tuple[Floats, Floats]:
    """Several rows get one more, in which each counts by how far all the nodes together overrun it."""
    use, capacity = packing.use.T, packing.capacity
    if len(capacity) < 2:
        return use, capacity
    total = use.sum(axis=1)
    share = np.divide(total, capacity**2, out=np.zeros(len(total)), where=(capacity > 0) & (total > capacity))
    return np.vstack([use, share @ use]), np.append(capacity, share @ capacity * (1 + ROUNDING))


class _BitsetProver:
    """Where branches take long, each gets a prover of its own: its rows are shorter and its order better."""

    def __init__(
        self,
        problem: _Problem,
        colouring: Colouring,
        capacity: Floats,
        empty_cost: float,
        decode: Callable[[Ints], Ints],
    ) -> None:
        self.problem, self.colouring, self.empty_cost, self.decode = problem, colouring, empty_cost, decode
        size = len(problem.weight)
        self.groups, self.stack = Groups.of(size), _Stack.of(size, capacity)
        self._inner: _BitsetProver | None = None
        self._work = 0

    def advance(self, cutoff: float, work: int) -> Ints | None:
        stack, end, labels = self.stack, self._work + max(work, 1), None
        while self._work < end and stack.depth[0] >= 0 and labels is None:
            if inner := self._inner:
                before, labels = inner._work, inner.advance(cutoff, end - self._work)
                self._work += inner._work - before
                self._inner = inner if inner.stack.depth[0] >= 0 else None
            else:
                labels = self._search(float(self.empty_cost - cutoff), int(end - self._work))
        return labels

    def _search(self, target: float, work: int) -> Ints | None:
        stack, steps = self.stack, int(self.colouring.work[0])
        tried = len(self.problem.weight) - _count(stack.candidates[0])
        affordable = COMPACTING_SHARE * self._work / max(tried, 1) - COMPACTING_WORK[0]
        stop = 1 if affordable > 0 else NONE
        found = _search(self.problem, self.colouring, self.groups, stack, target, work, stop)
        self._work += STEP_NANOSECONDS * (int(self.colouring.work[0]) - steps)
        if found:
            return self.decode(stack.levels["node"][: stack.depth[0] + 1])
        if stack.depth[0] == 1 and COMPACTING_WORK[1] * _count(stack.candidates[1]) ** 2 < affordable:
            self._compact()
        return None

    def _compact(self) -> None:
        """Move what is left of the second level to an inner prover."""
        stack, (root, level), decode = self.stack, self.stack.levels[:2], self.decode
        if level["borrowed"] or level["symmetric"]:
            return
        node = int(root["node"])
        order, conflicts = peeled(self.colouring.conflicts, self.problem.weight, stack.candidates[1])
        self._inner = _BitsetProver(
            self.problem.select(order),
            Colouring.of(conflicts)._replace(dense=self.colouring.dense),
            stack.capacity[1],
            self.empty_cost - float(level["weight"]),
            lambda nodes: decode(np.append(order[nodes], node)),
        )
        stack.depth[0] = 0

    @property
    def bound(self) -> float:
        if self.stack.depth[0] < 0:
            return math.inf
        own = self.empty_cost - _most_weight(self.problem, self.colouring, self.stack)
        return min(own, self._inner.bound) if self._inner else own

    @property
    def left(self) -> float:
        """The first level's branches, as a part of all nodes."""
        return (1 + _count(self.stack.branches[0])) / (1 + len(self.problem.weight))

    def split(self) -> Prover | None:
        """Give up half the branches of the lowest level that has any to spare."""
        stack, top = self.stack, self.stack.depth[0]
        if top >= 0 and np.isnan(stack.levels["target"][top]):  # its branches are not chosen yet
            top -= 1
        spare = np.bitwise_count(stack.branches[: top + 1]).sum(axis=1) > (
            np.arange(top + 1) == stack.depth[0]
        )
        if not spare.any():
            return self._inner.split() if self._inner else None
        depth, other = spare.argmax(), _Stack._make(part.copy() for part in stack)
        branches = unpack(stack.branches[depth])
        branches[np.flatnonzero(branches)[: (branches.sum() + 1) // 2]] = False
        kept = gone = pack(branches)
        if stack.levels["symmetric"][depth]:
            gone = pack(self.groups.closure(depth, branches[: len(self.problem.weight)]))
        other.depth[0], other.levels["borrowed"][:depth] = depth, True
        other.candidates[:depth] = other.branches[:depth] = 0
        other.candidates[depth] &= ~gone
        other.branches[depth] &= ~gone
        stack.branches[depth], stack.levels["borrowed"][depth] = kept, True
        twin = copied(self)
        twin.colouring, twin.stack, twin._inner = Colouring.of(self.colouring.conflicts), other, None
        twin.groups = Groups._make(part.copy() for part in self.groups)
        return twin


def _count(nodes: Words) -> int:
    return int(np.bitwise_count(nodes).sum())


@kernel
def _search(
    problem: _Problem,
    colouring: Colouring,
    groups: Groups,
    stack: _Stack,
    target: float,
    work: int,
    stop: int,
) -> bool:
    """Search for a set that weighs ``target`` or more. Returns whether the level just closed is one.

    It also pauses on coming to the level ``stop``.
    """
    depth, pause, found = stack.depth[0], colouring.work[0] + work // STEP_NANOSECONDS + 1, False
    while depth >= 0 and colouring.work[0] < pause and not found:
        level = stack.levels[depth]
        if level.target != target and not level.borrowed:
            level.target = target
            _choose_branches(problem, colouring, stack, depth)
        branches, index = stack.branches[depth], stack.branches.shape[1] - 1
        while index >= 0 and not branches[index]:
            index -= 1
        if index >= 0:
            level.node = 64 * index + highest(branches[index])
            _descend(problem, colouring, stack, depth)
            if level.symmetric:
                _drop_orbit(groups, stack, depth)
                colouring.work[0] += 4 * GENERATORS * len(groups.step)
            depth += 1
        else:
            found = level.weight >= target and not level.borrowed
            depth -= 1
        if depth == stop:
            break
    stack.depth[0] = depth
    return found


@inline
def _descend(problem: _Problem, colouring: Colouring, stack: _Stack, depth: int) -> None:
    level, child, candidates = stack.levels[depth], stack.levels[depth + 1], stack.candidates[depth + 1]
    discard(stack.branches[depth], level.node)
    discard(stack.candidates[depth], level.node)
    child.weight, child.target = level.weight + problem.weight[level.node], np.nan
    child.borrowed, child.symmetric, child.bound, level.bound = False, False, np.inf, np.inf
    for index in range(len(candidates)):
        candidates[index] = stack.candidates[depth, index] & ~colouring.conflicts[level.node, index]
    for row, use in enumerate(problem.use):
        capacity = stack.capacity[depth + 1, row] = stack.capacity[depth, row] - use[level.node]
        for index in range(len(candidates)):
            word = candidates[index]
            while word:
                node, word = 64 * index + lowest(word), without_lowest(word)
                candidates[index] &= ~(bit(node) * np.uint64(use[node] > capacity))
                colouring.work[0] += 1
    colouring.work[0] += 50


@inline
def _drop_orbit(groups: Groups, stack: _Stack, depth: int) -> None:
    """The branch just taken stands for its orbit. The fewer candidates may then need fewer branches."""
    level = stack.levels[depth]
    stack.levels[depth + 1].symmetric = stabilise(groups, depth, level.node, stack.candidates[depth + 1])
    for node, step in enumerate(groups.step):
        if step != NONE and node != level.node:
            discard(stack.branches[depth], node)
            discard(stack.candidates[depth], node)
            level.target = np.nan


@inline
def _choose_branches(problem: _Problem, colouring: Colouring, stack: _Stack, depth: int) -> None:
    """Keep the fewest branches that the priced bound or the plain one leaves."""
    level, candidates = stack.levels[depth], stack.candidates[depth]
    branches, left = stack.branches[depth], stack.branches[-1]
    copy(branches, candidates)
    price = _price(problem, colouring, stack, depth)
    while True:
        need = level.target - level.weight - _charge(problem, colouring, stack, depth, price)
        if need > 0:
            count, total = cover(colouring, candidates, need, left)
            if count_common(left, left) and not colouring.dense:
                absorb(colouring, count, need - total, left)
            if count_common(left, left) < count_common(branches, branches):
                copy(branches, left)
        if price == 0 or not count_common(branches, branches):
            return
        price = 0.0


@inline
def _price(problem: _Problem, colouring: Colouring, stack: _Stack, depth: int) -> float:
    if not len(problem.use):
        return 0.0
    return best_price(
        colouring, stack.candidates[depth], problem.weight, problem.use[-1], stack.capacity[depth, -1]
    )


@inline
def _charge(problem: _Problem, colouring: Colouring, stack: _Stack, depth: int, price: float) -> float:
    """Give the colouring the candidates' weights at this price. Returns what the capacity is worth."""
    for index, word in enumerate(stack.candidates[depth]):
        while word:
            node, word = 64 * index + lowest(word), without_lowest(word)
            colouring.weight[node] = problem.weight[node] - (price * problem.use[-1, node] if price else 0.0)
    return price * (stack.capacity[depth, -1] + ROUNDING * stack.capacity[0, -1]) if price else 0.0


@kernel
def _most_weight(problem: _Problem, colouring: Colouring, stack: _Stack) -> float:
    """A bound on the weight of every set that is still to be searched."""
    most = -np.inf
    for depth in range(stack.depth[0] + 1):
        level = stack.levels[depth]
        if level.bound == np.inf:
            for price in _price(problem, colouring, stack, depth), 0.0:
                worth = _charge(problem, colouring, stack, depth, price)
                _, total = cover(colouring, stack.candidates[depth], np.inf, stack.branches[-1])
                level.bound = min(level.bound, level.weight + worth + total)
        most = max(most, level.bound)
    return most
