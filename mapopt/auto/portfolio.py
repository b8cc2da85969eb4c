"""The strategies that suit a graph's structure, and the share of the work that each one gets."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

from mapopt.arrays import lengths
from mapopt.auto.team import Team
from mapopt.dual.ascent import Ascent
from mapopt.dual.state import Dual
from mapopt.factors.covering import covered
from mapopt.factors.graph import Graph
from mapopt.factors.restriction import restrict
from mapopt.goal import Goal
from mapopt.primal.incumbents import SLICE, Incumbents
from mapopt.primal.neighbourhoods import Neighbourhoods
from mapopt.search import conflicts, elimination, linear
from mapopt.search.fixing import Fixing
from mapopt.search.prover import Prover
from mapopt.search.tree import DualSearch
from mapopt.tighten.pursuit import Pursuit

MILLISECOND = 1_000_000  # of work
LEAST_SLICE = 300_000
SLICE_SHARE = 0.15  # of the work so far, so that short solves switch often and long ones seldom
ROOT_BLUR = 0.15  # the root cools until smoothing hides this part of the gap
STALE = 3  # a primal strategy is stale after this many times the work that its last solution took
STALE_SHARE = 0.2
HOPELESS = 30  # a tree that seems to need this many times the work so far gives way to other strategies
HOPELESS_SHARE = 0.15
WORTH_A_TREE = 0.5  # search on the tightened dual too, if it has at most this part of the plain one's gap
FIRST_AMBITION, LAST_AMBITION = 1 / 16, 0.6  # parts of the gap
LARGE = 1_000_000  # entries; such a graph gets a first solution before any sweep
POLISH_SHARE = 0.15  # of the work, for polishing the guesses of trees
PROBE_AFTER = 500  # sweeps' worth of search
PROBES = 3  # that may fail in a row
HIGHS_ROWS = 8  # so many sparse rows make a general integer program, at which HiGHS is better
MAX_TIGHTENED = 20_000_000  # table entries; separators read them all

Steps = Iterator[float | Goal]  # the work just done, or a smaller goal to start afresh with


@dataclass
class Strategy:
    steps: Steps
    due: float  # the turn goes to the strategy that is due first
    share: float = 1.0  # its work counts against it in inverse proportion


class Portfolio:
    """``solving`` solves a smaller goal, and ``aiming`` says that this goal is such a one."""

    def __init__(self, goal: Goal, solving: Callable[[Goal], Iterator[float]], aiming: bool) -> None:
        self._solving, self._aiming = solving, aiming
        self.goal, self.incumbents = goal, Incumbents(goal)
        self.work = 0.0
        self._size = goal.graph.size
        self._strategies: list[Strategy] = []
        self._current = Strategy(iter(()), 0.0)
        self._trees: list[Team] = []

    def run(self) -> Generator[float, None, Goal | None]:
        """Give out turns until the goal is finished, or until there is a smaller one to return."""
        self._choose()
        while self._strategies and not self.goal.solved:
            strategy = self._current = min(self._strategies, key=lambda each: each.due)
            step = next(strategy.steps, None)
            if isinstance(step, Goal):
                return step
            if step is None:
                self._strategies.remove(strategy)
                continue
            strategy.due += step / strategy.share
            self.work += step
            yield step
            if self.goal.run.stopped():
                break
        return None

    def _add(self, steps: Steps, delay: float = 0.0, share: float = 1.0) -> None:
        self._strategies.append(Strategy(steps, self._current.due + delay, share))

    @property
    def _slice(self) -> int:
        return int(min(max(SLICE_SHARE * self.work, LEAST_SLICE), SLICE))

    def _choose(self) -> None:
        graph = self.goal.graph
        general = _is_general_program(graph)
        if general and not self._aiming:
            self._add(self._highs(), delay=10 * MILLISECOND + 500 * self._size)
        if prover := linear.knapsack_prover(graph) or (
            None if general or graph.cliques else linear.simplex_prover(graph)
        ):
            self._add(self._proving(prover))  # these find their own solutions
            self._add(self._walking(), delay=300 * MILLISECOND + 100 * self._size, share=STALE_SHARE / 2)
            return
        self._add(self._relaxing())
        if graph.cliques:
            self._add(self._walking())
        else:  # beliefs give a better start than local search alone
            self._add(self._walking(), delay=3 * MILLISECOND + 100 * self._size, share=0.3)
        if not self._aiming:
            self._add(self._neighbourhoods(), delay=50 * MILLISECOND + 1000 * self._size, share=0.3)
        self._add(self._eliminating(), delay=MILLISECOND + 50 * self._size)
        if graph.cliques:
            self._add(self._colouring(), delay=LEAST_SLICE / 2)

    # Primal strategies

    def _patiently(self, steps: Iterator[float]) -> Steps:
        """Cut a strategy's share while it finds nothing."""
        strategy, goal = self._current, self.goal
        share, spent, paid, cost = strategy.share, 0.0, float(LEAST_SLICE + 20 * self._size), goal.cost
        for work in steps:
            spent += work
            paid = spent if goal.cost < cost or goal.cost == math.inf else paid
            strategy.share = share * (STALE_SHARE if spent > STALE * paid else 1.0)
            yield work
            cost = goal.cost

    def _walking(self) -> Steps:
        def steps() -> Iterator[float]:
            while True:
                self.incumbents.walk(work := self._slice)
                yield work

        yield from self._patiently(steps())

    def _neighbourhoods(self) -> Steps:
        yield from self._patiently(Neighbourhoods(self.incumbents).steps())

    # Exact strategies

    def _proving(self, prover: Prover) -> Steps:
        team = Team(self.goal, prover)
        while team.members:
            work = team.advance(self._slice)
            for labels in team.found:
                self.incumbents.search.suggest(labels)
            yield work

    def _colouring(self) -> Steps:
        if prover := conflicts.bitset_prover(self.goal.graph):
            yield from self._proving(prover)

    def _eliminating(self) -> Steps:
        """Elimination gives nothing until its end, so it waits until the others have had as long."""
        prover = elimination.elimination_prover(self.goal.graph, ordering=0)
        if prover and prover.work > 10 * self.work:
            yield 10 * self.work
            prover = elimination.elimination_prover(self.goal.graph)
        if prover:
            yield prover.work / 4
            self._current.share = 8.0
            yield from self._proving(prover)

    def _highs(self) -> Steps:
        from mapopt.highs import highs

        while any(self._foreseen(team) < 5 * self.work < 5000 * MILLISECOND for team in self._trees):
            yield self.work / 2
        highs(self.goal)

    def _relaxing(self) -> Steps:
        """The root: anneal, decode and fix labels. Then search, and meanwhile aim high and tighten."""
        goal, incumbents = self.goal, self.incumbents
        if goal.cost == math.inf and self._size > LARGE:
            incumbents.consider(goal.graph.nodes.cheapest())
        ascent = Ascent(goal, Dual(covered(goal.graph)))
        fixing, decode_below = Fixing(ascent), ascent.hot / 3
        for work in ascent.metered(ascent.cooling(ascent.hot, of_gap=ROOT_BLUR)):
            if ascent.temperature < decode_below:
                decode_below /= 4
                incumbents.decode(ascent.dual)
                yield fixing.fix(self.work) or 0.0
            yield work
        if ascent.finished():
            return
        incumbents.decode(ascent.dual)
        if not self._aiming:
            self._add(self._aspiring(ascent), delay=LEAST_SLICE + ascent.work / 2, share=0.7)
        if self._size < MAX_TIGHTENED and not self._aiming:
            self._add(self._tightening(ascent), delay=20 * MILLISECOND + 10 * ascent.work, share=0.5)
        yield from self._searching(ascent, fixing)

    def _searching(self, ascent: Ascent, fixing: Fixing) -> Steps:
        goal, strategy, incumbents = self.goal, self._current, self.incumbents
        yield fixing.fix(self.work) or 0.0
        team = Team(goal, DualSearch(ascent.dual.copy(), ascent.bound, ascent.temperature, ascent.ceiling))
        self._trees.append(team)
        cost, review, probed = goal.cost, self.work, False
        while team.members:
            work, polished = team.advance(max(self._slice, 3 * ascent.dual.work)), incumbents.work
            for labels in team.found if polished < POLISH_SHARE * self.work else []:
                incumbents.consider(labels)
            hopeless = self._foreseen(team) > HOPELESS * self.work and self.work > 100 * MILLISECOND
            strategy.share = HOPELESS_SHARE if hopeless else 1.0
            if not probed and team.work > PROBE_AFTER * ascent.dual.work + 10 * MILLISECOND:
                cost, probed = math.inf, True
                fixing.probe(PROBES)
            if (goal.cost < cost or self.work > 2 * review) and _left(team) > 0.5:
                cost, review = goal.cost, self.work
                yield fixing.fix(self.work) or 0.0
            yield work + incumbents.work - polished

    def _aspiring(self, root: Ascent) -> Steps:
        """Look only for solutions near the bound, which rules out most labels; failing raises the bound."""
        goal, strategy, ambition, spent = self.goal, self._current, FIRST_AMBITION, 0.0
        while goal.cost == math.inf:
            yield self._slice
        ascent = Ascent(goal, root.dual.copy())
        yield from ascent.metered(ascent.cooling(root.temperature, of_gap=ambition))
        self.incumbents.decode(ascent.dual)
        while not goal.finished() and ambition < LAST_AMBITION:
            before = goal.cost
            core = goal.aiming(max(goal.bound, ascent.bound + ambition * (goal.cost - ascent.bound)))
            alive = ascent.dual.reduced[: len(goal.graph.nodes.cost)] + ascent.bound <= core.cutoff
            if not core.solved:
                for work in self._solving(core.reduced(restrict(goal.graph, alive).reduction)):
                    spent += work
                    strategy.share = 0.7 if spent < 50 * MILLISECOND + 5 * root.work else STALE_SHARE
                    yield work + LEAST_SLICE / 2
            if goal.cost < before and goal.labels is not None:
                self.incumbents.search.suggest(goal.labels)
            ambition *= 2

    def _tightening(self, root: Ascent) -> Steps:
        goal, strategy = self.goal, self._current
        ascent = Ascent(goal, root.dual.copy())
        ascent.temperature = root.temperature
        pursuit, fixing = Pursuit(ascent), Fixing(ascent)
        while not pursuit.stalled and not ascent.finished():
            gap = goal.cost - max(ascent.best, root.best)
            pursuit.tighten()
            yield pursuit.round_work
            yield from ascent.metered(pursuit.ascending())
            self.incumbents.decode(ascent.dual)
            strategy.share = min(
                max(strategy.share * (2 if goal.cost - ascent.best < 0.92 * gap else 0.7), 0.1), 3
            )
            yield fixing.fix() or 0.0
            if pursuit.stalls > 2 and ascent.best - root.best < 0.1 * gap:
                return
        if goal.cost - ascent.best < WORTH_A_TREE * (goal.cost - root.best):
            yield from self._searching(ascent, fixing)

    def _foreseen(self, team: Team) -> float:
        """The work that a tree seems to need in all."""
        return team.work / max(1 - _left(team), 1e-12)


def _left(team: Team) -> float:
    return sum(member.left for member in team.members if isinstance(member, DualSearch))


def _is_general_program(graph: Graph) -> bool:
    rows = graph.rows
    sparse = 2 * lengths(rows.start) < len(graph.nodes.cost) - graph.variable_count
    return graph.kinds <= {"rows", "cliques", "choices"} and sparse.sum() >= HIGHS_ROWS
