"""The strategies that suit a graph's structure, when each one starts, and its share of the work."""

import math
from collections.abc import Iterator

import numpy as np

from mapopt.arrays import lengths
from mapopt.auto.bounding import Bounding, Solving, tree_share
from mapopt.auto.schedule import LEAST_SLICE, MILLISECOND, Schedule, Steps
from mapopt.auto.spins import SpinStrategies
from mapopt.auto.team import Team
from mapopt.dual.ascent import CALL_WORK
from mapopt.factors.graph import Graph
from mapopt.factors.spins import is_spin_glass
from mapopt.goal import Goal
from mapopt.primal.incumbents import Incumbents
from mapopt.primal.neighbourhoods import Neighbourhoods
from mapopt.primal.permutations import swapping
from mapopt.primal.regions import Regions
from mapopt.search import capacities, conflicts, consistency, elimination, linear
from mapopt.search.presolve import roof
from mapopt.search.prover import Prover
from mapopt.search.slots.board import find_board
from mapopt.search.slots.prover import slot_prover

STALE = 3  # a primal strategy is stale after this many times the work that its last solution took
STALE_SHARE = 0.2  # of its usual share
LONG_RUN = 1000 * MILLISECOND  # by now a quick proof has failed, and solutions matter again
VERY_LONG_RUN = 120 * LONG_RUN
MINOR = 0.3  # the share of a strategy that is seldom the best one
MAJOR = 5.0  # and of one that is made for the graph's structure, beside all the general ones
CLOSING = 0.2  # the part of its first gap that a prover should have closed by then
WIDE = 0.3  # unless the gap is less than this part of the cost
CROWDED = 4  # entries for each label; with more, bitsets usually beat the dual
THIN = 0.02  # of all pairs; with fewer in conflict, the dual prices a budget far better than bitsets do
COVER_WORK = 1500  # for each entry of such a graph
FEW_CLIQUES = 16  # beside rows, the simplex takes so many as rows
HIGHS_ROWS = 8  # so many sparse rows make a general integer program, at which HiGHS is better
FIRST_LOOK = 8 * MILLISECOND  # after this, sweeps over pairs are more likely to pay than arc consistency
ORDERINGS = 1_500_000, 15 * MILLISECOND, 200 * MILLISECOND  # work of each search for an elimination order
GOOD_ORDER = 20  # an order that takes less than so many times that is good enough
TINY = 2000  # entries; arc consistency often ends such a search before the dual is set up
SMALL_LP = 30_000  # entries; HiGHS solves such an LP in about a tenth of a second
LOGICAL = 0.2  # the part of their entries that such tables forbid
SPARSE = 6  # entries for each spin; with fewer, cycles usually end before elimination would
IN_SIGHT = 5  # HiGHS waits for a tree that seems to need only this many times the work so far


class Portfolio:
    """Fills a schedule. ``solve_core`` is as for ``Bounding``; a core gets only the light strategies."""

    def __init__(self, goal: Goal, solve_core: Solving | None) -> None:
        self.goal, self.schedule, self.incumbents = goal, Schedule(goal), Incumbents(goal)
        graph, add = goal.graph, self.schedule.add
        size = self._size = graph.size
        bounding, general = Bounding(self.schedule, self.incumbents, solve_core), is_general_program(graph)
        if knapsacks := capacities.capacity_prover(graph, goal.run.rng):
            add(self._proving(knapsacks))
            add(self._patiently(self._walking()), delay=LONG_RUN / 10 + 100 * size, share=MINOR**2)
            add(self._highs_at_last(), delay=2 * LONG_RUN)
            return
        if general and solve_core:
            add(self._highs(bounding), delay=5 * MILLISECOND + 200 * size)
        elif prover := _linear_prover(goal):
            add(self._proving(prover))  # these find their own solutions
            add(self._patiently(self._walking()), delay=LONG_RUN + 100 * size, share=MINOR**2)
            return
        if is_spin_glass(graph):
            self._add_for_spins()
            return
        if board := find_board(graph):
            add(swapping(goal, board), share=MAJOR)
            if exact := slot_prover(graph, board):
                add(self._proving(exact), delay=MILLISECOND, share=MAJOR)
        if not graph.cliques:  # beliefs give a better start than local search alone
            add(bounding.root())
            add(self._patiently(self._walking()), delay=3 * MILLISECOND + 100 * size, share=MINOR)
        elif prover := conflicts.bitset_prover(graph):
            add(self._patiently(self._walking()), share=2 * MINOR)
            thin = bool(graph.rows) and len(graph.cliques.label) < THIN * graph.variable_count**2
            crowded = size > CROWDED * len(graph.nodes.cost) and not thin
            add(self._while_closing(prover), share=MINOR**2 if thin else 1.0)
            add(bounding.root(), delay=COVER_WORK * size * crowded, share=1.0 if thin else MINOR)
        else:
            add(self._patiently(self._walking()), share=2 * MINOR)
            add(bounding.root())
        if (setting_up := consistency.setting_up(graph)) < math.inf:
            add(self._enforcing(setting_up), delay=setting_up if size > TINY else -FIRST_LOOK / 4)
        if solve_core and graph.tables and size < SMALL_LP:
            add(self._simplex(), delay=20 * MILLISECOND + 2000 * size)
        if solve_core and graph.pairs and setting_up < math.inf:
            add(self._patiently(self._regions()), delay=50 * MILLISECOND + 10 * setting_up)
        elif solve_core:
            searches = Neighbourhoods(self.incumbents).steps()
            add(self._patiently(searches), delay=50 * MILLISECOND + 1000 * size, share=MINOR)
        tabular = graph.pairs or graph.tables
        add(self._eliminating(), delay=(1 if tabular else 50) * MILLISECOND + 50 * size)

    def _add_for_spins(self) -> None:
        """The pairwise dual goes first where fields are strong or nothing is frustrated, and else last."""
        strategies, add, size = SpinStrategies(self.schedule), self.schedule.add, self._size
        root, wait = Bounding(self.schedule, self.incumbents, None).root(), 5 * MILLISECOND + 1000 * size
        if roof.promising(strategies.spins):
            add(root)
            add(strategies.flowing())
        else:
            add(root, 2 * wait, MINOR)
            wait = 0
        add(self._patiently(strategies.annealing()), wait)
        add(strategies.cutting(), wait)
        sparse = size < SPARSE * self.goal.graph.variable_count
        add(self._eliminating(), wait + (10 if sparse else 2) * MILLISECOND + 50 * size)

    def _patiently(self, steps: Iterator[float]) -> Steps:
        """Cut a primal strategy's share while it finds nothing."""
        strategy, goal = self.schedule.current, self.goal
        share, spent, paid, cost = strategy.share, 0.0, float(LEAST_SLICE + 20 * self._size), goal.cost
        for work in steps:
            spent += work
            paid = spent if goal.cost < cost or goal.cost == math.inf else paid
            stale = STALE_SHARE if self.schedule.work < LONG_RUN else 3 * STALE_SHARE
            strategy.share = share * (stale if spent > STALE * paid else 1.0)
            yield work
            cost = goal.cost

    def _walking(self) -> Iterator[float]:
        while True:
            self.incumbents.walk(work := self.schedule.slice)
            yield work

    def _regions(self) -> Iterator[float]:
        yield from Regions(self.goal).steps()

    def _enforcing(self, setting_up: float) -> Steps:
        """Search on soft arc consistency. It often returns early, so it is charged what it counts."""
        strategy, search = self.schedule.current, consistency.ConsistencySearch(self.goal.graph)
        team = Team(self.goal, search)
        yield setting_up
        while team.members:
            before, charged = search.work, team.advance(self.schedule.slice)
            outrun = self.schedule.work > FIRST_LOOK and not self.goal.graph.tables
            strategy.share = tree_share(team, self.schedule.work, MINOR if outrun else 1.0)
            yield search.work - before + CALL_WORK if team.members == [search] else charged

    def _simplex(self) -> Steps:
        """Tables that mostly state logic have a tight, degenerate LP, on which messages travel slowly."""
        from mapopt.highs import highs_lp

        if np.isinf(self.goal.graph.tables.values).mean() > LOGICAL:
            highs_lp(self.goal)
        yield 0

    def _proving(self, prover: Prover) -> Steps:
        team = Team(self.goal, prover)
        while team.members:
            yield team.advance(self.schedule.slice)

    def _while_closing(self, prover: Prover) -> Steps:
        """A prover that gives way once it has long failed to move its bound."""
        strategy, team, first = self.schedule.current, Team(self.goal, prover), -math.inf
        share = strategy.share
        while team.members:
            first = first if first > -math.inf else team.bound
            yield team.advance(self.schedule.slice)
            cost, bound = self.goal.cost, self.goal.bound
            stuck = team.bound - first < CLOSING * (cost - first) and cost - bound > WIDE * abs(cost)
            strategy.share = MINOR**2 if stuck and team.work > LONG_RUN else share

    def _eliminating(self) -> Steps:
        """Elimination gives nothing until its end, so the others get a fair part of that time first."""
        for ordering in ORDERINGS:
            prover = elimination.elimination_prover(self.goal.graph, ordering=ordering)
            if ordering == ORDERINGS[-1] or (prover and prover.work < GOOD_ORDER * ordering):
                break
            yield GOOD_ORDER * ordering / 2
        if prover:
            yield prover.work / 8
            self.schedule.current.share = 1 / MINOR**2
            yield from self._proving(prover)

    def _highs_at_last(self) -> Steps:
        """HiGHS takes over where a prover finds no solution, or has run for long without a proof."""
        from mapopt.highs import highs

        while self.goal.cost < math.inf and self.schedule.work < VERY_LONG_RUN:
            yield LONG_RUN
        highs(self.goal)

    def _highs(self, bounding: Bounding) -> Steps:
        from mapopt.highs import highs

        while bounding.foreseen < IN_SIGHT * self.schedule.work:
            yield LEAST_SLICE
        highs(self.goal)


def _linear_prover(goal: Goal) -> Prover | None:
    graph = goal.graph
    if not graph.rows or len(graph.cliques.start) - 1 > FEW_CLIQUES:
        return None
    return linear.knapsack_prover(graph) or linear.simplex_prover(graph, goal.run.rng)


def is_general_program(graph: Graph) -> bool:
    sparse = 2 * lengths(graph.rows.start) < len(graph.nodes.cost) - graph.variable_count
    return graph.kinds <= {"rows", "cliques", "choices"} and sparse.sum() >= HIGHS_ROWS
