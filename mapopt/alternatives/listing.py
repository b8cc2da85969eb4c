"""List every solution that beats the k-th best so far. Two exact strategies take turns at one pool.

One is branch and bound on the dual, with the k-th cost as its cutoff, so that it visits each such solution.
It does without presolve, which keeps only one optimum. The other is Lawler's partition (1972): what is left
of a cell without its best solution falls into cells "the same up to this variable, and different in it".
Only each cell's best is wanted, so all of ``auto`` serves, and reduced costs show most cells to be empty.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from mapopt.alternatives.pool import Pool
from mapopt.arrays import Ints, Mask, ints, lengths, reduce_lists
from mapopt.auto.bounding import ROOT_BLUR, Bounding
from mapopt.auto.reducing import solving
from mapopt.auto.schedule import MILLISECOND, Schedule
from mapopt.dual.ascent import Ascent
from mapopt.factors.graph import Graph, Reduction
from mapopt.factors.lowering import lower
from mapopt.factors.restriction import restrict
from mapopt.goal import Goal
from mapopt.primal.incumbents import Incumbents

NEIGHBOURS = 4, 20  # to try for a first cutoff: for each place, and besides
CELL_WORK = MILLISECOND, 20  # of making a cell's graph: fixed, and for each label
HEAD_START = 20 * MILLISECOND  # of the tree, which ends most small searches before a cell would be solved


class Listing(Goal):
    """A goal that passes on every solution within its cutoff, and leaves the cutoff to the pool."""

    def __init__(self, pool: Pool, graph: Graph, pass_on: Callable[[Ints], object]) -> None:
        super().__init__(pool.run, graph)
        self._pool, self._pass_on = pool, pass_on
        self._outer_cost = lambda: pool.cost

    def within(self, reduction: Reduction) -> Goal:
        goal = Listing(self._pool, reduction.graph, lambda labels: self.offer(reduction.expand(labels)))
        goal._outer_cost = lambda: self.cost
        return goal._settle_if_trivial()

    def cell(self, reduction: Reduction) -> Goal:
        """An ordinary goal, for the best of some solutions."""
        return super().within(reduction)

    def offer(self, labels: Ints) -> bool:
        if wanted := self.graph.cost(labels) < self._pool.cost + self.noise:
            self._pass_on(labels)
        return wanted


def list_best(pool: Pool, proved: bool) -> None:
    """Fill a pool that has the best solution, or if not ``proved``, the best so far."""
    if pool.run.stopped():
        return
    graph, expand = _lowered(pool)
    goal, nodes = Listing(pool, graph, lambda labels: pool.offer(expand(labels))), graph.nodes
    goal._pass_bound = pool.settle
    goal.raise_bound(pool.bound if pool.likeness.counted.any() or not proved else math.inf)
    if goal.solved:
        return
    best = ints(nodes.start[:-1] + np.minimum(pool.ranked[0].assignment, nodes.sizes - 1))
    start = pool.run.content.start[nodes.owner] - nodes.start[nodes.owner]
    kind = pool.likeness.kind[start + np.arange(len(nodes.cost))]
    root = Ascent(goal)
    root.anneal(root.hot, of_gap=ROOT_BLUR)
    _try_neighbours(goal, root, best, kind, pool)
    schedule = Schedule(goal)
    schedule.add(_searching(goal))
    if proved:
        schedule.add(_partitioning(goal, root, best, kind), delay=HEAD_START)
    for _ in schedule.run():
        pass


def _lowered(pool: Pool) -> Reduction:
    """The graph with a variable for all that counts: a row that cannot fail keeps those from being folded."""
    run = pool.run
    lowered = lower(run.content, run.sign)
    folded = pool.likeness.counted & (lowered.graph.nodes.sizes < lengths(run.content.start))
    if not folded.any():
        return lowered
    model, labels = run.model.copy(), run.content.start[:-1][folded]
    model.add_rows([len(labels)], np.zeros(len(labels)), labels, -math.inf, math.inf)
    return lower(model.content(), run.sign)


def _try_neighbours(goal: Goal, root: Ascent, best: Ints, kind: Ints, pool: Pool) -> None:
    """Get a first cutoff from single changes to the best solution, the most promising first."""
    owner = goal.graph.nodes.owner
    changes = np.flatnonzero(kind != kind[best][owner])
    order = np.argsort(root.dual.reduced[changes], kind="stable")
    for label in changes[order[: NEIGHBOURS[0] * pool.count + NEIGHBOURS[1]]]:
        if goal.finished():
            break
        labels = best.copy()
        labels[owner[label]] = label
        goal.offer(labels)
    if goal.cost < math.inf:
        root.anneal(root.temperature or root.hot, of_gap=ROOT_BLUR)


def _searching(goal: Goal, core: bool = False) -> Iterator[float]:
    remaining: Goal | None = goal
    while remaining and not remaining.finished():
        schedule = Schedule(remaining)
        solve_core = None if core else lambda smaller: _searching(smaller, core=True)
        schedule.add(Bounding(schedule, Incumbents(remaining), solve_core).root())
        remaining = yield from schedule.run()


def _partitioning(goal: Listing, root: Ascent, best: Ints, kind: Ints) -> Iterator[float]:
    """Split the cell of the least bound around its best solution, until no cell can earn a place."""
    graph, order = goal.graph, itertools.count()
    count, unsettled = len(graph.nodes.cost), math.inf
    cells = [(goal.bound, next(order), np.packbits(np.ones(count, np.bool_)), best)]
    while cells and not goal.solved:
        _, _, packed, labels = heapq.heappop(cells)
        cell = np.unpackbits(packed, count=count).astype(np.bool_)
        for alive in _parts(graph, cell, labels, kind, lambda: root.ruled_out(goal.cutoff)[:count]):
            smaller = restrict(graph, alive)
            part = goal.cell(smaller.reduction)
            part.bound = max(part.bound, goal.bound)
            yield CELL_WORK[0] + CELL_WORK[1] * count
            yield from solving(part)
            if not part.solved:
                unsettled = min(unsettled, part.bound)
            elif part.labels is not None and part.own_cost <= goal.cutoff:
                found = smaller.expand(part.labels)
                heapq.heappush(cells, (part.bound, next(order), np.packbits(alive), found))
        goal.raise_bound(min(cells[0][0] if cells else math.inf, unsettled))


def _parts(graph: Graph, cell: Mask, labels: Ints, kind: Ints, dead: Callable[[], Mask]) -> Iterator[Mask]:
    """Disjoint cells for all that differs from this solution. ``dead`` has the labels that earn no place."""
    nodes = graph.nodes
    different = kind != kind[labels][nodes.owner]
    # Holding a chosen item rules out more than holding one that is left out, so those go first.
    rank = np.where(labels > nodes.start[:-1], 1, 0)
    while True:
        cell = graph.propagate(cell & ~dead())
        free = reduce_lists(np.logical_or, cell & different, nodes.start, False)
        if not free.any() or not reduce_lists(np.logical_or, cell, nodes.start, False).all():
            return
        own = nodes.owner == np.argmax(free * (1 + rank))
        yield cell & ~(own & ~different)
        cell = cell & ~(own & different)
