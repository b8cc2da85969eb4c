"""Branch, cut and price (Padberg and Rinaldi 1991), for networks and for lazy rows.

    take the open node of least bound, or dive
    until nothing changes:  solve the core;  add the cuts that its point breaks;  else price the columns
    drop the node if its bound is above the cutoff;  else probe some fractional columns, and split the best

A node that cannot be decided, for rounding or for a row that is not linear, is set aside with its bound.
"""

import heapq
import math
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, ints
from mapopt.cutting.core import Core
from mapopt.cutting.networks import Network
from mapopt.cutting.odd_sets import WHOLE
from mapopt.cutting.separation import Separation
from mapopt.goal import Goal
from mapopt.highs.formulation import Formulation

CORE_EDGES = 6  # the cheapest at each node start in the core
PRICE_EVERY = 5  # rounds of cuts at the root, so that a bound comes early
TAILING = 1e-3, 2e-2  # at the root and below it: a round that closes less of the gap than this gains little
PATIENCE = 5, 1  # such rounds in a row
PURE_PATIENCE = 200, 1  # with no side rows, odd sets leave nothing to branch on
PLAIN_ROUNDS = 2  # small odd sets are usually enough
DIVE = 0.25  # a child comes next if its bound is within this part of the gap
MOST_PROBED, RELIABLE = 8, 2  # columns at a node; and times that one is probed before its record will do
PROBE_PIVOTS = 40
WORTH_COMPACTING = 0.1  # of the live columns must be ruled out

Guide = Callable[[Floats, Floats], object]  # is shown each edge's value and reduced cost


class Node(NamedTuple):
    bound: float
    height: int  # minus the depth, so that ties go to the deepest
    fixed: tuple[int, ...]  # each column that is 1, and the complement ``~column`` of each that is 0


class BranchAndCut:
    """``steps()`` yields work until the goal is solved, or only undecided nodes are left."""

    def __init__(
        self, goal: Goal, network: Network | None, guide: Guide | None = None, odd_sets: bool = True
    ) -> None:
        self.goal, self._guide = goal, guide
        self.ended = False
        self._formulation = Formulation(goal.graph, upright=True)
        program = self._formulation.program()
        if program.constant == math.inf:  # a table allows nothing, which only lifting has shown
            goal.exhaust()
            program = program._replace(constant=0.0)
        program = program.clipped(goal.cost)
        wanted = np.ones(len(program.cost), np.bool_)
        self._edges, self._matching = ints(), bool(network and not network.circuit)
        if network:
            self._edges = self._formulation.indicators(network.label)[2]
            cost = np.where(program.live, program.cost, np.inf)[self._edges]
            wanted[self._edges] = network.cheapest(cost, CORE_EDGES)
        if goal.labels is not None:
            wanted[np.flatnonzero(self._formulation.encode(goal.labels))] = True
        pure = self._matching and len(program.row) <= 2 * len(self._edges)
        self._patience = PURE_PATIENCE if pure or not odd_sets else PATIENCE
        self.core = Core(goal.run, program, wanted)
        self._separation = Separation(goal, self._formulation, network, odd_sets)
        self._open, self._undecided = [Node(-math.inf, 0, ())], math.inf
        self._root: tuple[float, Floats] = -math.inf, np.zeros(len(wanted))  # its bound and reduced costs
        self._compacted_at = math.inf  # the cutoff
        self._gain, self._probes = np.zeros((2, len(wanted))), np.zeros(len(wanted), np.int32)

    def root(self) -> None:
        """Bound the root, unless the goal is finished first. ``steps`` may go on from there."""
        for _ in self._bound(self._open[0]):
            if self.goal.finished():
                return

    def steps(self) -> Iterator[float]:
        goal, node = self.goal, self._open.pop()
        while True:
            children = yield from self._explore(node)
            least = min((each.bound for each in [*self._open[:1], *children]), default=math.inf)
            goal.raise_bound(min(least, self._undecided) - goal.noise)
            self.ended = goal.solved or not (children or self._open)
            yield 0.0
            if self.ended:
                return
            diving = children and not children[0].bound > least + DIVE * (goal.cutoff - least)
            for child in children[bool(diving) :]:
                heapq.heappush(self._open, child)
            node = children[0] if diving else heapq.heappop(self._open)

    def _explore(self, node: Node) -> Generator[float, None, list[Node]]:
        """Returns the node's children, the more promising first."""
        yield self._compact()
        fixed = np.array(node.fixed, int)
        if node.bound > self.goal.cutoff or not self.core.program.live[fixed[fixed >= 0]].all():
            return []
        self.core.restrict(fixed[fixed >= 0], ~fixed[fixed < 0])
        bound, splittable = yield from self._bound(node)
        if bound > self.goal.cutoff:
            return []
        if not splittable:
            self._undecided = min(self._undecided, bound)
            return []
        column, first = yield from self._choose()
        order = (column, ~column) if first else (~column, column)
        return [Node(bound, node.height - 1, (*node.fixed, choice)) for choice in order]

    def _fractional(self) -> Ints:
        columns = self.core.columns[self.core.program.integer[self.core.columns]]
        return columns[np.abs(self.core.values[columns] - 0.5) < 0.5 - WHOLE]

    def _bound(self, node: Node) -> Generator[float, None, tuple[float, bool]]:
        """Cut and price. Returns the bound, and whether it ends at a fractional point."""
        goal, core, bound, below = self.goal, self.core, node.bound, bool(node.fixed)
        last, slow, rounds = -math.inf, 0, 0
        while (outcome := (yield from core.solve())) != "failed":
            feasible, rounds = outcome == "optimal", rounds + 1
            cuts, whole = [], feasible and not len(self._fractional())
            objective = core.objective if feasible else math.inf
            if feasible and (objective <= goal.cutoff or whole):
                gap = min(goal.cost - objective, abs(objective))
                slow = 0 if objective - last > TAILING[below] * gap else slow + 1
                cheap = self._cheap_columns(rounds) if self._matching and not below else None
                cuts = self._separation.cuts(core.values, whole, slow < self._patience[below], cheap)
                yield self._separation.take_work()
            entered = False
            if not cuts or (not below and rounds % PRICE_EVERY == 1):
                priced, reduced, work = core.price(feasible)
                bound = max(bound, priced)
                if not below:
                    self._at_root(priced, reduced, feasible)
                yield work
                if bound > goal.cutoff:
                    break
                entered = core.admit(reduced)
            if not (cuts or entered):
                return bound, feasible and not whole
            if feasible and objective > last:  # with no gain, dropping cuts could go round in circles
                core.drop_idle_cuts()
            if cuts:
                core.add(cuts)
            last = -math.inf if entered else objective
        return bound, False

    def _cheap_columns(self, rounds: int) -> Mask | None:
        """Odd sets grow by turns along the tight edges, for ties, and along all, for near ties."""
        return self.core.cheap_columns(math.inf if rounds % 2 else 0.0) if rounds > PLAIN_ROUNDS else None

    def _at_root(self, bound: float, reduced: Floats, feasible: bool) -> None:
        self.goal.raise_bound(bound - self.goal.noise)
        if feasible and bound > self._root[0]:
            self._root = bound, reduced
            if self._guide:
                self._guide(self.core.values[self._edges], reduced[self._edges])

    def _compact(self) -> float:
        """Drop the columns that the root's reduced costs rule out. Returns the work."""
        (bound, reduced), cutoff, program = self._root, self.goal.cutoff, self.core.program
        if bound == -math.inf or cutoff >= self._compacted_at:
            return 0.0
        self._compacted_at = cutoff
        dead = program.live & program.integer & (reduced > max(0.0, cutoff + self.goal.noise - bound))
        if dead.sum() > WORTH_COMPACTING * program.live.sum():
            self.core.rule_out(dead)
            self._separation.keep(self.core.program.live)
        return 10.0 * len(program.row)

    def _choose(self) -> Generator[float, None, tuple[int, int]]:
        """Reliability branching (Achterberg, Koch and Martin 2005). Returns a column and its better value."""
        core, columns = self.core, self._fractional()
        distance, objective = np.array([core.values[columns], 1 - core.values[columns]]), core.objective
        room = min(self.goal.cutoff - objective, abs(objective) + core.program.largest / core.scale)
        room = max(room, 1 / core.scale)
        probes = self._probes[columns]
        usual = self._gain[:, columns].sum() / max(1, 2 * probes.sum()) or room
        gain = distance * np.where(probes > 0, self._gain[:, columns] / probes.clip(min=1), usual)
        candidates = np.argsort(-_score(gain, room), kind="stable")[:MOST_PROBED]
        for at in candidates[probes[candidates] < RELIABLE]:
            for value in 0, 1:
                probed, work = core.probe(columns[at], value, PROBE_PIVOTS)
                gain[value, at] = min(max(probed - objective, 0.0), room)
                yield work
            self._gain[:, columns[at]] += gain[:, at] / distance[:, at]
            self._probes[columns[at]] += 1
        best = candidates[_score(gain[:, candidates], room).argmax()]
        return int(columns[best]), int(gain[1, best] <= gain[0, best])


def _score(gain: Floats, room: float) -> Floats:
    return (gain.clip(max=room) + WHOLE * room).prod(axis=0)
