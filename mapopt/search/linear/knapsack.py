"""The exact search for binaries under one linear row.

Rounds of growing effort settle items by their bounds, then run the dynamic program in two orders.
Outwards from the first item that does not fit, it ends most knapsacks after a few stages. From the
heaviest item down, as a beam that knows which weights the lighter items can reach, it ends those whose
ratios say little. A knapsack that outgrows the memory in both is cut in two on its heaviest item.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mapopt.arrays import Ints, Mask, Offsets
from mapopt.factors.graph import Graph
from mapopt.search.linear import states
from mapopt.search.linear.items import Items, Relaxation, relax_count, relax_weight
from mapopt.search.linear.program import Program, common_step, row_count
from mapopt.search.linear.reach import EVERYWHERE, Reach, extend

FIRST_EFFORT = 200_000  # nanoseconds: about what the array operations of a round cost anyway
GROWTH = 3  # of the effort from round to round, so that starting afresh wastes little
MAX_WIDTH = 1 << 20  # states in a list: 120 MB, and a few tens of milliseconds for a stage
MIN_BEAM = 8  # a narrower beam finds nothing
CORE_STAGES = 8  # the core's lists may grow so wide that this many stages spend the effort
LOSER_SHARE = 16  # the core gets this many times less effort while the beam narrows the gap
ITEM_WORK = 200  # nanoseconds of array operations on each item in a round


@dataclass
class _Part:
    """Some of the packings, a bound on their profit, and the work to give them in the next round."""

    items: Items
    bound: float = math.inf
    effort: int = field(default_factory=lambda: FIRST_EFFORT)
    beam_pays: bool = False


@dataclass
class _Search:
    parts: list[_Part]  # the last is being worked on
    step: float
    need: float = 0.0  # the least profit that is still wanted
    work: int = 0

    def run(self) -> Iterator[Offsets | None]:
        """Yield the names of ever better packings, and None whenever the work is spent."""
        while self.parts:
            part = self.parts[-1]
            yield from self._round(part)
            if part.bound < self.need:
                self.parts.pop()
            elif part.effort > 2 * states.STATE_WORK * MAX_WIDTH * len(part.items.name) > 0:
                self.parts[-1:] = _halves(part)
            part.effort = GROWTH * max(part.effort, ITEM_WORK * len(part.items.name))
            if self.parts and self.work <= 0:
                yield None

    def _round(self, part: _Part) -> Iterator[Offsets | None]:
        items = part.items
        if items.capacity < 0:
            part.bound = -math.inf
            return
        self.work -= ITEM_WORK * len(items.name)
        first = items.fitting()
        profit = items.earned + float(items.profit[:first].sum())
        yield from self._offer(items, np.arange(len(items.name)) < first, profit)
        if first == len(items.name):
            part.bound = -math.inf
            return
        if not self._tighten(part, relax_weight(items)):
            return
        yield from self._expand_core(part)
        if part.bound >= self.need and self._tighten(part, relax_weight(part.items)):
            counted = relax_count(part.items, self.need)
            if counted is None or self._tighten(part, counted):
                yield from self._descend(part)

    def _offer(self, items: Items, taken: Mask, profit: float) -> Iterator[Offsets]:
        if profit >= self.need:
            self.need = max(profit + self.step, math.nextafter(profit, math.inf))
            yield np.concatenate([items.packed, items.name[taken]])

    def _tighten(self, part: _Part, relaxation: Relaxation) -> bool:
        """Take a bound, and settle the items that it decides. Returns whether a search is called for."""
        bound, gain = relaxation
        part.bound = min(part.bound, bound)
        if part.bound < self.need:
            return False
        part.items = part.items.settle(bound - np.abs(gain) >= self.need, gain > 0)
        return 0 <= part.items.capacity < part.items.weight.sum()

    def _expand_core(self, part: _Part) -> Iterator[Offsets | None]:
        """Decide items outwards from the first that does not fit."""
        items = part.items
        order = np.abs(np.arange(len(items.name)) - items.fitting() + 0.25).argsort(kind="stable")
        effort = max(FIRST_EFFORT, part.effort // LOSER_SHARE) if part.beam_pays else part.effort
        width = min(MAX_WIDTH, 1 + effort // (2 * states.STATE_WORK * CORE_STAGES))
        stages, table = states.begin(items, order, self.step, width, beam=False)
        yield from self._sweep(part, stages, table, EVERYWHERE, effort)

    def _descend(self, part: _Part) -> Iterator[Offsets | None]:
        """Decide items from the heaviest down, in as wide a beam as the effort pays for."""
        items, count = part.items, len(part.items.name)
        width = min(MAX_WIDTH, part.effort // (2 * states.STATE_WORK * count))
        if width < min(MIN_BEAM, MAX_WIDTH):
            return
        order = (-items.weight).argsort(kind="stable")
        reach, weight, stage = Reach.empty(count, width), items.weight[order], count
        while stage:
            if self.work <= 0:
                yield None
            stage, self.work = extend(reach, weight, items.capacity, stage, self.work)
        stages, table = states.begin(items, order, self.step, width, beam=True)
        before = part.bound, self.need
        yield from self._sweep(part, stages, table, reach, GROWTH * part.effort)
        part.beam_pays = part.bound < before[0] or table.values[states.BEST] >= before[1]

    def _sweep(
        self, part: _Part, stages: states.Stages, table: states.Table, reach: Reach, effort: int
    ) -> Iterator[Offsets | None]:
        """Run one pass of the dynamic program, and lower the part's bound if it gets to the end."""
        status = states.RUNNING
        while status == states.RUNNING and effort > 0 and part.bound >= self.need:
            if self.work <= 0:
                yield None
            table.values[states.NEED], allowed = self.need, min(self.work, effort)
            status, left = states.sweep(stages, table, reach, allowed)
            self.work, effort = self.work - allowed + left, effort - allowed + left
            yield from self._offer_best(part.items, stages, table, len(stages.order))
        if status == states.FINISHED:
            part.bound = min(part.bound, table.values[states.DROPPED])
        else:
            table.values[states.NEED] = self.need
            yield from self._offer_best(part.items, stages, table, states.pair(stages, table))

    def _offer_best(
        self, items: Items, stages: states.Stages, table: states.Table, extra: int
    ) -> Iterator[Offsets]:
        if (profit := table.values[states.BEST]) >= self.need:
            yield from self._offer(items, states.best_packing(stages, table, extra), profit)


def _halves(part: _Part) -> list[_Part]:
    """The packings without the heaviest item, and those with it."""
    items = part.items
    free = np.arange(len(items.name)) != items.weight.argmax()
    return [_Part(items.settle(free, taken), part.bound) for taken in (free, ~free)]


class KnapsackProver:
    """A ``Prover`` that returns ever cheaper solutions. Packing an item turns it away from ``lightest``."""

    def __init__(self, program: Program, lightest: Mask, search: _Search) -> None:
        self._program, self._lightest, self._search = program, lightest, search
        self._unpacked = program.constant + float(program.cost[lightest].sum())
        self._packings = search.run()

    def advance(self, cutoff: float, work: int) -> Ints | None:
        search, need = self._search, self._unpacked - cutoff
        if search.step and math.isfinite(need):
            need = math.ceil(need / search.step) * search.step
        search.need, search.work = max(search.need, need), max(work, 1)
        packed = next(self._packings, None)
        if packed is None:
            return None
        values = self._lightest.copy()
        values[packed] ^= True
        return self._program.labels(values)

    @property
    def bound(self) -> float:
        return self._unpacked - max((part.bound for part in self._search.parts), default=-math.inf)

    def split(self) -> KnapsackProver | None:
        search = self._search
        if len(search.parts) < 2:
            return None
        given = _Search([search.parts.pop(0)], search.step, search.need)
        return KnapsackProver(self._program, self._lightest, given)


def knapsack_prover(graph: Graph) -> KnapsackProver | None:
    """The prover for binaries under one linear row, of which only one limit can fail."""
    if row_count(graph) != 1:
        return None
    program = Program.of(graph)
    weight, lower, capacity = program.matrix[0], program.lower[0], program.upper[0]
    if lower > -np.inf and lower > np.minimum(weight, 0.0).sum():
        if capacity < np.maximum(weight, 0.0).sum():
            return None
        weight, capacity = -weight, -lower
    lightest = np.where(weight == 0, program.cost, weight) < 0
    capacity = min(capacity - weight[lightest].sum(), 2 * np.abs(weight).sum())
    profit, weight = np.where(lightest, program.cost, -program.cost), np.abs(weight)
    name = np.flatnonzero((profit > 0) & (weight <= capacity))
    name = name[(weight[name] / profit[name]).argsort()]
    items = Items(profit[name], weight[name], name, float(capacity), name[:0], 0.0)
    parts = [_Part(items)] if program.constant < np.inf else []
    return KnapsackProver(program, lightest, _Search(parts, common_step(items.profit)))
