"""Branch and bound for dense products under a few rows, over the subsets of one size after another.

With r items still to pick, an item earns its gain with those picked, and at most its r - 1 best shares
of pairs with the others (Caprara, Pisinger and Toth 1999). The r best earnings, less the rows' prices,
bound the rest. That is tight where few are picked, so the items are the labels that a good solution takes
least: what goes into a small knapsack, or what stays out of a large one.
"""

from __future__ import annotations

import math
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Matrix, Offsets, floats, ints, offsets, sums
from mapopt.factors.graph import Graph, rounding
from mapopt.jit import copy, inline, kernel, unsigned
from mapopt.search.linear.program import Program

MOST_VARIABLES, MOST_ROWS = 400, 10
MOST_PICKED = 50  # in the known solution; the bound's gap grows with the square of this
DENSE = 0.4  # of all pairs have a product; sparser ones suit the dual
SPLITTINGS = 70  # steps on the shares; more would suit the root at the cost of the other nodes
WIDEST = 4  # average pairs by which a share may differ from a half, which keeps rounding errors small
PRICINGS = 3  # steps on the prices at each node, which starts from its parent's
OVERSHOOT = 1.5  # of the step that would just prune the node if the bound were linear
EASING = 0.8  # each size, being further from the known solution's, takes about this part of the last's work
DEAREST = 1e100  # any price gives a bound, as long as nothing overflows
_DEPTH, _TURN, _WORK = range(3)


class _Problem(NamedTuple):
    """Maximise gains and pairs within the rows. Capacities include a margin for rounding."""

    pair: Matrix
    partner: Ints  # of each item, best first
    share: Matrix  # its share of the pair with each of those
    use: Matrix  # rows by items; each row's absolute values add up to 1
    gain: Floats
    capacity: Floats
    sizes: Offsets  # to be searched
    effort: Floats  # a guess at the part of the search that each size takes


class _Stack(NamedTuple):
    counters: Offsets
    item: Ints  # picked at each level
    value: Floats
    free: Array  # levels by items: 1 for those that may be picked
    gain: Matrix
    slack: Matrix  # levels by rows
    price: Matrix
    listed: Ints  # scratch: the free items, what each can earn, and that less its prices
    earning: Floats
    score: Floats
    best: Ints  # places in the list, by falling score
    excess: Floats  # of each row, by the best


def subset_prover(graph: Graph, known: Ints) -> SubsetProver | None:
    """A prover, if this solution takes few first labels or few second ones. See also ``setting_up``."""
    count, (first, second, reward) = graph.variable_count, graph.products
    side = int(2 * (known & 1).sum() <= count)
    if (picked := int(((known & 1) == side).sum())) > MOST_PICKED:
        return None
    program, sign = Program.of(graph), 2.0 * side - 1.0
    empty = 2 * program.variable + np.int32(1 - side)
    taken = graph.nodes.chosen(empty)
    pair, turn = np.zeros((count, count)), 1.0 - 2.0 * taken
    pair[first >> 1, second >> 1] = pair[second >> 1, first >> 1] = reward * turn[first] * turn[second]
    gain = -sign * program.cost
    for one, other in (first, second), (second, first):
        gain += sums(one >> 1, reward * turn[one] * taken[other], count)
    idle = program.matrix.sum(axis=1) * (1 - side)
    use = sign * np.vstack([program.matrix, -program.matrix])
    capacity, scale = np.append(program.upper - idle, idle - program.lower), np.abs(use).sum(axis=1)
    binding = capacity < scale
    scale = np.maximum(scale[binding], np.finfo(float).tiny)
    use, capacity = (
        floats(use[binding] / scale[:, np.newaxis]),
        capacity[binding] / scale + 4 * rounding(count),
    )
    empty_cost = _objective(graph, empty)
    share = _shares(pair, gain, use, capacity, picked, empty_cost - _objective(graph, known))
    partner = np.argsort(-share, axis=1, kind="stable")[:, :-1]
    sizes = offsets(np.abs(np.arange(count + 1) - picked).argsort(kind="stable"))
    effort = (1 - EASING) * EASING ** sizes.argsort()
    problem = _Problem(
        pair, ints(partner), np.take_along_axis(share, partner, 1), use, gain, capacity, sizes, effort
    )
    return SubsetProver(problem, empty, empty_cost)


def _objective(graph: Graph, labels: Ints) -> float:
    unary = graph.constant + float(graph.nodes.cost[labels].sum())
    return unary + graph.products.cost(graph.nodes.chosen(labels))


def _shares(pair: Matrix, gain: Floats, use: Matrix, capacity: Floats, size: int, target: float) -> Matrix:
    """Split each pair between its items, by subgradient steps on the bound for sets of this size."""
    half, shift, price = pair / 2, np.zeros_like(pair), np.zeros(len(capacity))
    np.fill_diagonal(half, -np.inf)
    widest = WIDEST * np.abs(pair).mean()
    for step in range(SPLITTINGS if size > 1 else 0):
        share = half + shift
        score = gain + np.partition(share, 1 - size, axis=1)[:, 1 - size :].sum(axis=1) - price @ use
        picked, counted = score.argpartition(-size)[-size:], np.zeros_like(pair)
        counted[picked[:, np.newaxis], share[picked].argpartition(1 - size, axis=1)[:, 1 - size :]] = 1.0
        slope, excess = counted - counted.T, use[:, picked].sum(axis=1) - capacity
        excess *= (excess > 0) | (price > 0)
        room, pull = score[picked].sum() + price @ capacity - target, 2 * pair.size * excess
        length = np.count_nonzero(slope) / 2 + pull @ excess
        if room <= 0 or length == 0:
            break
        stride = (1 - step / SPLITTINGS) * room / (2 * length)
        shift, price = (shift - stride * slope).clip(-widest, widest), np.maximum(price + stride * pull, 0.0)
    return half + shift


def setting_up(graph: Graph) -> float:
    """The work of making a prover; infinite for a graph that it does not suit."""
    return SPLITTINGS * (40_000 + 4 * graph.variable_count**2) if _suits(graph) else math.inf


def _suits(graph: Graph) -> bool:
    count, rows = graph.variable_count, graph.rows
    if graph.kinds != {"products", "rows"} or not (graph.binary and rows.linear):
        return False
    dense = len(graph.products.reward) >= DENSE * count * (count - 1) / 2
    return (
        dense and count <= MOST_VARIABLES and len(rows.lower) <= MOST_ROWS and graph.nodes.cost.max() < np.inf
    )


class SubsetProver:
    """It has no bound until its end. Solutions that break a row by a rounding error may be returned too."""

    def __init__(self, problem: _Problem, empty: Ints, empty_cost: float) -> None:
        self._problem, self._empty, self._empty_cost = problem, empty, empty_cost
        count, rows = len(empty), len(problem.capacity)
        self._stack = _Stack(
            offsets([-1, -1, 0]),
            np.zeros(count + 1, np.int32),
            np.zeros(count + 1),
            np.zeros((count + 1, count), np.uint8),
            np.zeros((count + 1, count)),
            np.zeros((count + 1, rows)),
            np.zeros((count + 1, rows)),
            np.zeros(count, np.int32),
            np.zeros(count),
            np.zeros(count),
            np.zeros(count + 1, np.int32),
            np.zeros(rows),
        )

    def advance(self, cutoff: float, work: int) -> Ints | None:
        if not _search(self._problem, self._stack, float(self._empty_cost - cutoff), int(work)):
            return None
        labels = self._empty.copy()
        labels[self._stack.item[: self._stack.counters[_DEPTH] + 1]] ^= 1
        return labels

    @property
    def bound(self) -> float:
        return math.inf if self._stack.counters[_TURN] == len(self._problem.sizes) else -math.inf

    @property
    def left(self) -> float:
        """A guess at the part of the search that is still to come."""
        return float(self._problem.effort[self._problem.sizes[max(self._stack.counters[_TURN], 0) :]].sum())

    def split(self) -> SubsetProver | None:
        """Give up the items still to be tried at the first level that has any."""
        stack, (depth, turn, _) = self._stack, self._stack.counters
        waiting = np.flatnonzero(stack.free[: max(depth, 0)].any(axis=1))
        if not len(waiting) or turn >= len(self._problem.sizes):
            return None
        sizes, effort = self._problem.sizes[turn : turn + 1].copy(), 0 * self._problem.effort
        twin = SubsetProver(self._problem._replace(sizes=sizes, effort=effort), self._empty, self._empty_cost)
        twin._stack = deepcopy(stack)
        twin._stack.counters[_DEPTH], twin._stack.counters[_TURN] = waiting[0], 0
        stack.free[waiting[0]] = 0
        return twin


@kernel
def _search(problem: _Problem, stack: _Stack, target: float, work: int) -> bool:
    """Search for a set worth ``target`` or more. Returns whether the level just closed is one."""
    counters, pause = stack.counters, stack.counters[_WORK] + work
    while counters[_WORK] < pause and counters[_TURN] < len(problem.sizes):
        depth = counters[_DEPTH]
        if depth < 0:
            counters[_DEPTH], counters[_TURN] = 0, counters[_TURN] + 1
            copy(stack.gain[0], problem.gain)
            copy(stack.slack[0], problem.capacity)
            for item in range(len(problem.gain)):
                stack.free[0, item] = 1
            continue
        wanted, need = problem.sizes[counters[_TURN]] - depth, target - stack.value[depth]
        counters[_DEPTH] -= 1
        if wanted == 0:
            fits = need <= 0
            for slack in stack.slack[depth]:
                fits &= slack >= 0
            if fits:
                return True
            continue
        count = _list_items(problem, stack, depth, wanted)
        room = _room(problem, stack, depth, wanted, count, need) if count >= wanted else -1.0
        if room >= 0:
            _pick(problem, stack, depth, wanted, count, room)
            counters[_DEPTH] = depth + 1
    return False


@inline
def _list_items(problem: _Problem, stack: _Stack, depth: int, wanted: int) -> int:
    """List the free items that fit beside the lightest ones, with what each can earn. Returns how many."""
    free, listed, count, steps = stack.free[depth], stack.listed, 0, 0
    for item in range(len(free)):
        listed[unsigned(count)] = item
        count += free[item]
    for row, use in enumerate(problem.use):
        least, before, count = 1.0, count, 0
        for item in listed[:before]:
            least = min(least, use[unsigned(item)])
        most = stack.slack[depth, row] - (wanted - 1) * least
        for item in listed[:before]:
            listed[unsigned(count)], free[unsigned(item)] = item, use[unsigned(item)] <= most
            count += free[unsigned(item)]
    for place, item in enumerate(listed[: count if count >= wanted else 0]):
        total, missing, rank = stack.gain[depth, item], wanted - 1, unsigned(0)
        partner, share = problem.partner[item], problem.share[item]
        while missing:
            present = int(np.int64(free[unsigned(partner[rank])]))
            total, missing, rank = total + present * share[rank], missing - present, rank + unsigned(1)
        stack.earning[place], steps = total, steps + int(np.int64(rank))
    stack.counters[_WORK] += 50 + steps + len(free) + count * (10 + 3 * len(problem.use))
    return count


@inline
def _room(problem: _Problem, stack: _Stack, depth: int, wanted: int, count: int, need: float) -> float:
    """How far the bound is above ``need``, after a few of Polyak's steps on the prices."""
    price, slack, excess, room = stack.price[depth], stack.slack[depth], stack.excess, 0.0
    for step in range(PRICINGS):
        room, length = -need, 0.0
        copy(stack.score, stack.earning[:count])
        for row, use in enumerate(problem.use):
            room += price[row] * slack[row]
            for place in range(count if price[row] else 0):
                stack.score[place] -= price[row] * use[unsigned(stack.listed[place])]
        room += _select(stack, wanted, count)
        stack.counters[_WORK] += count * (8 + wanted + len(price))
        if room < 0 or step == PRICINGS - 1:
            break
        for row, use in enumerate(problem.use):
            total = -slack[row]
            for place in stack.best[:wanted]:
                total += use[unsigned(stack.listed[unsigned(place)])]
            excess[row] = total if total > 0 or price[row] > 0 else 0.0
            length += excess[row] ** 2
        if length == 0 or room == np.inf:
            break
        for row in range(len(price)):
            price[row] = min(max(price[row] + OVERSHOOT * room * excess[row] / length, 0.0), DEAREST)
    return room


@inline
def _select(stack: _Stack, wanted: int, count: int) -> float:
    """Put the places of the best scores in ``best``, and return their sum."""
    best, score, total = stack.best, stack.score, 0.0
    for place in range(count):
        rank = min(place, wanted)
        while rank and score[unsigned(best[unsigned(rank - 1)])] < score[place]:
            best[unsigned(rank)] = best[unsigned(rank - 1)]
            rank -= 1
        best[unsigned(rank)] = place
    for place in best[:wanted]:
        total += score[unsigned(place)]
    return total


@inline
def _pick(problem: _Problem, stack: _Stack, depth: int, wanted: int, count: int, room: float) -> None:
    """Drop the items that would cost the bound too much, and go down with the best one."""
    free, least = stack.free[depth], stack.score[stack.best[wanted - 1]] - room
    for place in range(count):
        free[unsigned(stack.listed[place])] = stack.score[place] >= least
    item = stack.item[depth] = stack.listed[stack.best[0]]
    free[item], stack.value[depth + 1] = 0, stack.value[depth] + stack.gain[depth, item]
    copy(stack.free[depth + 1], free)
    for other in range(len(free)):
        stack.gain[depth + 1, other] = stack.gain[depth, other] + problem.pair[item, other]
    for row, use in enumerate(problem.use):
        stack.slack[depth + 1, row] = stack.slack[depth, row] - use[item]
        stack.price[depth + 1, row] = stack.price[depth, row]
