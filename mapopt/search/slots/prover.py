"""Depth-first search under the bound of Gilmore (1962) and Lawler (1963).

A label costs at least its field from the variables already placed, plus half the cheapest assignment of the
other free variables to the other free slots, priced by their tables with that label. The cheapest assignment
at these costs is the bound, and its reduced costs bound the children. Rows other than the slots are ignored
until a leaf is reached.
"""

from __future__ import annotations

import copy
import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Matrix, Offsets, ints
from mapopt.factors.graph import EPSILON, Graph
from mapopt.factors.nodes import NONE
from mapopt.jit import copy as copy_into
from mapopt.jit import helper, kernel, unsigned
from mapopt.search.slots.board import Board, pair_cost, shine

MAX_SLOTS = 110  # the bound of one variable takes the fourth power of this
DEPTH, ROW = range(2)  # the entries of Stack.at
CHOOSING = -1  # in place of a row: the node at this depth has its bound, and its children are next
LEAF_WORK = 100_000


class Stack(NamedTuple):
    """A row for each depth, which is the number of variables placed."""

    at: Offsets
    path: Ints  # the label taken on the way down
    paid: Floats
    floor: Floats  # the bound that the node had from its parent
    field: Matrix  # each label's cost beside those taken
    children: Matrix  # the bound of each label that is still to be tried; inf for the others
    estimate: Matrix  # of the node being bounded, for its free variables and slots


class _Scratch(NamedTuple):
    variables: Offsets
    slots: Offsets
    inner: Matrix
    row_price: Floats
    column_price: Floats
    distance: Floats
    holder: Offsets
    came_from: Offsets
    reached: Offsets


class SlotSearch:
    def __init__(self, graph: Graph, board: Board) -> None:
        self._graph, self._board = graph, board
        count, slots = board.label_at.shape
        by_label = np.zeros((count + 1, len(board.slot)))
        by_depth = np.zeros(count + 1), np.full(count + 1, -np.inf)
        path, estimate = np.zeros(count, np.int32), np.zeros((count, slots))
        self._stack = Stack(np.zeros(2, np.int64), path, *by_depth, by_label, by_label + np.inf, estimate)
        self._stack.field[0] = board.nodes.cost
        self._margin = 8 * EPSILON * count * board.huge

    def advance(self, cutoff: float, work: int) -> Ints | None:
        graph, board, slots = self._graph, self._board, self._board.label_at.shape[1]
        whole, real = np.zeros((5, slots + 1), np.int64), np.zeros((3, slots + 1))
        scratch = _Scratch(whole[0], whole[1], np.zeros((slots, slots)), *real, *whole[2:])
        limit = min(cutoff - graph.constant, board.huge / 2) + self._margin
        while work > 0 and self._stack.at[DEPTH] >= 0:
            work, found = _descend(board, self._stack, scratch, limit, work)
            if found:
                labels, work = ints(np.sort(self._stack.path)), work - LEAF_WORK
                if (cost := graph.cost(labels)) <= cutoff and cost < math.inf:
                    return labels
        return None

    @property
    def bound(self) -> float:
        stack, (depth, row) = self._stack, self._stack.at
        least = stack.children[: depth + 1].min(initial=math.inf if row == CHOOSING else stack.floor[depth])
        return float(least) + self._graph.constant - self._margin

    def split(self) -> SlotSearch | None:
        """Give up every other child of the highest node that has any."""
        stack = self._stack
        depths, labels = np.nonzero(stack.children[: max(0, stack.at[DEPTH])] < np.inf)
        if not len(depths):
            return None
        twin, given = copy.copy(self), (depths[0], labels[depths == depths[0]][::2])
        twin._stack = copy.deepcopy(stack)
        twin._stack.at[:], twin._stack.children[:] = (depths[0], CHOOSING), np.inf
        twin._stack.children[given], stack.children[given] = stack.children[given], np.inf
        return twin


def slot_prover(graph: Graph, board: Board) -> SlotSearch | None:
    """The bound sees only pair tables, so any other factor must be a pure constraint."""
    suits = graph.kinds <= {"pairs", "rows", "cliques"} and board.label_at.shape[1] <= MAX_SLOTS
    return SlotSearch(graph, board) if suits else None


@helper
def _assign(cost: Matrix, rows: int, columns: int, scratch: _Scratch) -> float:
    """The cheapest assignment, by shortest augmenting paths. It leaves the prices that prove it."""
    row_price, column_price, distance, holder, came_from, reached = scratch[3:]
    for column in range(columns):
        column_price[column], holder[column] = 0.0, NONE
    total = 0.0
    for first in range(rows):
        for column in range(columns):
            distance[column], reached[column] = np.inf, 0
        row, last, length, row_price[first] = first, NONE, 0.0, 0.0
        while row != NONE:
            nearest, least, lead = 0, np.inf, length - row_price[row]
            for column in range(columns):
                if not reached[column]:
                    through = lead + cost[unsigned(row), column] - column_price[column]
                    if through < distance[column]:
                        distance[column], came_from[column] = through, last
                    if distance[column] < least:
                        nearest, least = column, distance[column]
            last, length, row, reached[nearest] = nearest, least, holder[nearest], 1
        total, row_price[first] = total + length, length
        for column in range(columns):
            if reached[column] and column != last:
                column_price[column] -= length - distance[column]
                row_price[holder[column]] += length - distance[column]
        while last != NONE:
            holder[last] = holder[came_from[last]] if came_from[last] != NONE else first
            last = came_from[last]
    return total


@helper
def _list_free(board: Board, stack: Stack, scratch: _Scratch) -> None:
    variables, slots = scratch.variables, scratch.slots
    for at in range(len(slots)):
        variables[at] = slots[at] = at
    for label in stack.path[: stack.at[DEPTH]]:
        variables[board.nodes.owner[label]] = slots[board.slot[label]] = NONE
    for listed in variables, slots:
        free = 0
        for item in listed:
            listed[free] = item
            free += item != NONE


@helper
def _estimate(board: Board, stack: Stack, scratch: _Scratch, rows: int, columns: int) -> int:
    """Fill the present row of the estimate. Returns the work."""
    depth, own, others = stack.at[DEPTH], scratch.variables[stack.at[ROW]], 0
    for place in range(columns):
        label, others = board.label_at[own, scratch.slots[place]], 0
        if label == NONE:
            stack.estimate[stack.at[ROW], place] = board.huge
            continue
        for other in scratch.variables[:rows]:
            if board.stride[own, other]:  # a variable with no table can take whatever slot is left
                for column in range(columns - 1):
                    partner = board.label_at[other, scratch.slots[column + (column >= place)]]
                    value = pair_cost(board, own, label, other, partner) if partner != NONE else board.huge
                    scratch.inner[others, column] = value
                others += 1
        cheapest = _assign(scratch.inner, others, columns - 1, scratch)
        stack.estimate[stack.at[ROW], place] = stack.field[depth, label] + 0.5 * cheapest
    return 100 + columns * columns * others * (5 + others)


@helper
def _branch(board: Board, stack: Stack, scratch: _Scratch, rows: int, columns: int, limit: float) -> None:
    """Bound the node, and list the labels of the variable whose children leave the least room."""
    depth, chosen, least = stack.at[DEPTH], 0, np.inf
    bound = stack.paid[depth] + _assign(stack.estimate, rows, columns, scratch)
    for row in range(rows):
        room = 0.0
        for place in range(columns):
            stack.estimate[row, place] += bound - scratch.row_price[row] - scratch.column_price[place]
            room += max(limit - stack.estimate[row, place], 0.0)
        if room < least:
            chosen, least = row, room
    for place in range(columns):
        label = board.label_at[scratch.variables[chosen], scratch.slots[place]]
        if label != NONE and stack.estimate[chosen, place] <= limit:
            stack.children[depth, label] = max(stack.estimate[chosen, place], stack.floor[depth])


@kernel
def _descend(board: Board, stack: Stack, scratch: _Scratch, limit: float, work: int) -> tuple[int, bool]:
    """Search until the work is spent, or ``path`` is a leaf within the limit. Returns what is left of it."""
    count, slots = board.label_at.shape
    while work > 0 and stack.at[DEPTH] >= 0:
        depth, work = stack.at[DEPTH], work - len(board.slot)
        if stack.at[ROW] != CHOOSING:
            _list_free(board, stack, scratch)
            if stack.at[ROW] < count - depth:
                work -= _estimate(board, stack, scratch, count - depth, slots - depth)
                stack.at[ROW] += 1
            else:
                _branch(board, stack, scratch, count - depth, slots - depth, limit)
                stack.at[ROW] = CHOOSING
            continue
        label, least = NONE, np.inf
        for child, bound in enumerate(stack.children[depth]):
            if bound > limit:
                stack.children[depth, child] = np.inf
            elif bound < least:
                label, least = child, bound
        if label == NONE:
            stack.at[DEPTH] -= 1
            continue
        stack.children[depth, label], stack.path[depth], stack.floor[depth + 1] = np.inf, label, least
        stack.paid[depth + 1] = stack.paid[depth] + stack.field[depth, label]
        if depth + 1 == count:
            return work, True
        copy_into(stack.field[depth + 1], stack.field[depth])
        shine(board, stack.field[depth + 1], stack.path[depth], 1.0)
        stack.at[DEPTH], stack.at[ROW] = depth + 1, 0
    return work, False
