"""Iterated tabu search (Misevicius 2012), for variables that share out slots as in a permutation.

A short run of swaps ends at its best solution, which is kept unless it is much worse than the last one kept.
The next run starts from the kept solution with some variables rotated. Rows other than the slots act
through penalties.
"""

import math
from collections.abc import Iterator

import numpy as np

from mapopt.arrays import Ints
from mapopt.factors.nodes import NONE
from mapopt.goal import Goal
from mapopt.primal.penalties import Penalties
from mapopt.primal.swaps import Walk, wander
from mapopt.search.slots.board import Board

RUN = 2, 20  # moves for each variable, at least and at most
MOST_WORK = 30_000_000  # of a run
ROTATED = 0.15, 0.45  # of the variables
LENIENCE = 0.25  # of the usual difference between two runs
MOVE_WORK = 2  # for each label, and for each table entry at one label of one variable
RUN_WORK, OFFER_WORK = 60_000, 200_000


def swapping(goal: Goal, board: Board) -> Iterator[float]:
    """Search for ever, yielding work."""
    graph, rng, count = goal.graph, goal.run.rng, goal.graph.variable_count
    if (kept := _random_start(board, rng)) is None:
        return
    cost = board.nodes.cost
    board = board._replace(nodes=board.nodes._replace(cost=cost.copy()))
    move_work = MOVE_WORK * float(len(cost) + 2 * (board.stride > 0).mean(axis=1) @ graph.nodes.sizes)
    best, level, spread, penalties = math.inf, math.inf, 0.0, None
    while True:
        moves = int(min(count * RUN[0] * (RUN[1] / RUN[0]) ** rng.random(), MOST_WORK / move_work)) + 1
        walk = _walk_from(board, _rotated(board, kept, rng))
        reached, work = wander(board, walk, rng.random((moves, 2))), RUN_WORK + (moves + count) * move_work
        spread += 0.1 * (abs(reached - level) - spread) if max(reached, level) < board.huge / 2 else 0.0
        if penalties or reached <= level + LENIENCE * spread * rng.exponential():
            kept, level = walk.best, reached
        if penalties or reached < best:
            best, work = reached, work + OFFER_WORK
            if not (goal.offer(walk.best) or penalties) and graph.cost(walk.best) == math.inf:
                penalties = Penalties(graph, board.huge / (4 * count**2))
        if penalties:
            board.nodes.cost[:] = cost + penalties.charges(graph.nodes.chosen(walk.best))
        yield work


def _random_start(board: Board, rng: np.random.Generator) -> Ints | None:
    """A way to share out the slots, if there is any."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    allowed = np.append(board.nodes.cost < board.huge, False)[board.label_at]
    try:
        return board.label_at[
            min_weight_full_bipartite_matching(csr_array(allowed * rng.integers(1, 999, allowed.shape)))
        ]
    except ValueError:
        return None


def _rotated(board: Board, labels: Ints, rng: np.random.Generator) -> Ints:
    """Pass the slots of some variables round, as far as their labels allow."""
    count, rotated = len(labels), labels.copy()
    first, *others = rng.permutation(count)[: 2 + int(count * rng.uniform(*ROTATED))].tolist()
    for other in others:
        swapped = (
            board.label_at[first, board.slot[rotated[other]]],
            board.label_at[other, board.slot[rotated[first]]],
        )
        if NONE not in swapped:
            rotated[first], rotated[other] = swapped
    return rotated


def _walk_from(board: Board, labels: Ints) -> Walk:
    count, slots = board.label_at.shape
    holder = np.full(slots, NONE, np.int32)
    holder[board.slot[labels]] = np.arange(count)
    field, barred = board.nodes.cost.copy(), np.full(len(board.slot), -1.0)
    return Walk(labels, labels.copy(), holder, field, np.empty((count, count)), barred)
