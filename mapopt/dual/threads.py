"""Sweep the pairs of a large graph on several threads.

The variables are cut into blocks that meet only through a *seam*. A variable's update reads its neighbours
and writes only to itself, so the blocks can be visited at once and the seam after them. That is an ordinary
sweep in another order: it ascends as any does, and its outcome does not depend on the threads' timing.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from mapopt.arrays import Floats, Ints, ints, sums
from mapopt.dual import kernels
from mapopt.dual.state import Dual
from mapopt.dual.updates import BACKWARDS, FORWARDS, STARS, TRWS, visit
from mapopt.factors.graph import Graph
from mapopt.factors.pairs import Pairs, stars
from mapopt.run import Run

LEAST_WORK = 10_000_000  # of a sweep; waking the threads would eat the gain of a smaller one
THIN = 0.05  # a seam with more than this part of the work is worth a search for a better order
WIDEST = 0.5  # and with more than this, threads are not worth having


class Threads:
    """Sweeps a dual state as it is now laid out, on the run's threads where that pays."""

    def __init__(self, dual: Dual, run: Run) -> None:
        self.dual, self.dense, self._run = dual, dual.dense, run
        self.blocks: list[kernels.Dense] = []
        if dual.dense is None or run.threads == 1 or dual.work < LEAST_WORK or not dual.graph.pairs:
            return
        orders = _partition(dual.graph, run.threads)
        if orders:
            rank = np.empty(dual.graph.variable_count, np.int32)
            rank[np.concatenate(orders)] = np.arange(len(rank))
            dense, (star_start, star) = dual.dense, stars(dual.graph.pairs, rank)
            layout = dense.layout._replace(star_start=star_start, star=star)
            *self.blocks, self._seam = (
                dense._replace(layout=layout._replace(order=order), scratch=dense.scratch.copy())
                for order in orders
            )

    def sweep(self, count: int, temperature: float) -> None:
        dual = self.dual
        if not self.blocks or (temperature == 0 and dual.rule != TRWS):
            dual.sweep(count, temperature)
            return
        for _ in range(count):
            if temperature == 0:
                self._visit(FORWARDS, temperature)
            kernels.ascend(dual.core, self._seam, float(temperature), TRWS, 1)  # and all the other kinds
            self._visit(BACKWARDS if temperature == 0 else STARS, temperature)

    def _visit(self, manner: int, temperature: float) -> None:
        def one(block: kernels.Dense) -> None:
            state = block.pair_message, self.dual.core.nodes, block.scratch
            visit(block.pairs, block.layout, *state, manner, float(temperature))

        self._run.together([partial(one, block) for block in self.blocks])


def _partition(graph: Graph, count: int) -> list[Ints]:
    """The variables of each block and then those of the seam; nothing if the seam would be too wide."""
    pairs, sizes = graph.pairs, graph.nodes.sizes
    entries = sizes[pairs.first] * sizes[pairs.second]
    work = sums(pairs.first, entries, len(sizes)) + sums(pairs.second, entries, len(sizes))
    work /= work.sum()
    block = _blocks(pairs, work, np.arange(len(work), dtype=np.int32), count)
    if work[block == count].sum() > THIN:
        other = _blocks(pairs, work, _breadth_first(pairs, len(work)), count)
        block = min(block, other, key=lambda each: work[each == count].sum())
    if work[block == count].sum() > WIDEST:
        return []
    return [ints(np.flatnonzero(block == each)) for each in range(count + 1)]


def _blocks(pairs: Pairs, work: Floats, order: Ints, count: int) -> Ints:
    """Cut an order into runs of equal work. An edge between two gives its earlier end to block ``count``."""
    block = np.empty(len(order), np.int32)
    block[order] = np.minimum(count * work[order].cumsum(), count - 1)
    first, second = block[pairs.first], block[pairs.second]
    block[pairs.first[first < second]] = block[pairs.second[second < first]] = count
    return block


def _breadth_first(pairs: Pairs, count: int) -> Ints:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    edges = np.ones(len(pairs.first), np.int8), (pairs.first, pairs.second)
    return ints(reverse_cuthill_mckee(csr_array(edges, (count, count))))
