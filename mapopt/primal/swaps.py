"""Tabu search (Taillard 1991), where variables share out slots and have pair tables between them.

Each label fills a slot, and a slot has room for one. A move takes a variable to a free slot, or swaps the
slots of two. The best move is made unless it only retakes labels that were left a short while ago, and
leads to no new best solution.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Matrix
from mapopt.factors.nodes import NONE
from mapopt.jit import copy, helper, kernel, unsigned
from mapopt.search.slots.board import Board, pair_cost, shine

TENURE = 8  # times the number of variables, times the cube of a uniform draw


class Walk(NamedTuple):
    labels: Ints
    best: Ints
    holder: Ints  # the variable in each slot, or NONE
    field: Floats  # what each label would cost beside the present labels of the others
    coupling: Matrix  # what the fields miss about the swap of two variables; inf if there is no such swap
    barred: Floats  # the move until which each label is tabu


@helper
def _couple(board: Board, walk: Walk, one: int) -> None:
    old = walk.labels[one]
    for other, held in enumerate(walk.labels):
        new, taken = board.label_at[one, board.slot[held]], board.label_at[other, board.slot[old]]
        coupling = 0.0 if new != NONE and taken != NONE else np.inf
        if coupling == 0 and board.stride[one, other]:
            coupling = pair_cost(board, one, new, other, taken) - pair_cost(board, one, new, other, held)
            coupling += pair_cost(board, one, old, other, held) - pair_cost(board, one, old, other, taken)
        walk.coupling[one, other] = walk.coupling[other, one] = coupling


@helper
def _best_move(board: Board, walk: Walk, move: int, record: float) -> tuple[int, int, float]:
    """The labels to take, which are the same if one variable moves, and the change in cost."""
    nodes, first, second, least = board.nodes, NONE, NONE, np.inf
    for one, old in enumerate(walk.labels):
        for new in range(nodes.start[one], nodes.start[one + 1]):
            other = walk.holder[unsigned(board.slot[unsigned(new)])]
            if other >= one or (other != NONE and walk.coupling[one, unsigned(other)] == np.inf):
                continue
            taken, change = new, walk.field[unsigned(new)] - walk.field[unsigned(old)]
            if other != NONE:
                taken = board.label_at[unsigned(other), unsigned(board.slot[unsigned(old)])]
                change += walk.field[unsigned(taken)] - walk.field[unsigned(walk.labels[unsigned(other)])]
                change += walk.coupling[one, unsigned(other)]
            if change < least and (change < record or min(walk.barred[new], walk.barred[taken]) < move):
                first, second, least = new, taken, change
    return first, second, least


@kernel
def wander(board: Board, walk: Walk, draws: Matrix) -> float:
    """Make a move for each row of two uniform draws. Returns the cost of the best solution on the way.

    The walk's field must start as the labels' own costs.
    """
    total = 0.0
    for variable in range(len(walk.labels)):
        total += walk.field[walk.labels[variable]]
        shine(board, walk.field, walk.labels[variable], 1.0)
        _couple(board, walk, variable)
    least = total
    for step in range(len(draws)):
        first, second, change = _best_move(board, walk, step, least - total)
        for side in range((first != NONE) + (first != second)):
            label = second if side else first
            mover = np.int64(board.nodes.owner[label])  # as wide as a loop's counter, for one signature
            old = walk.labels[mover]
            walk.barred[old] = step + TENURE * len(walk.labels) * draws[step, side] ** 3
            shine(board, walk.field, walk.labels[mover], -1.0)
            if walk.holder[board.slot[old]] == mover:
                walk.holder[board.slot[old]] = NONE
            walk.labels[mover], walk.holder[board.slot[label]] = label, mover
            shine(board, walk.field, walk.labels[mover], 1.0)
            _couple(board, walk, int(mover))
        total += change if first != NONE else 0.0
        if total < least:
            least = total
            copy(walk.best, walk.labels)
    return least
