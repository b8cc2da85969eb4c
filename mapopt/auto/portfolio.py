"""Which strategies suit a graph's structure, when each one starts, and its share of the work."""

import math

import numpy as np

from mapopt.arrays import lengths
from mapopt.auto.bounding import Bounding, Solving
from mapopt.auto.schedule import MILLISECOND
from mapopt.auto.spins import SpinStrategies
from mapopt.auto.strategies import FIRST_LOOK, LONG_RUN, MINOR, Strategies
from mapopt.factors.graph import Graph
from mapopt.factors.spins import is_spin_glass
from mapopt.goal import Goal
from mapopt.primal.neighbourhoods import Neighbourhoods
from mapopt.primal.permutations import swapping
from mapopt.primal.transversals import may_suit, transversals
from mapopt.search import capacities, conflicts, consistency, linear, subsets
from mapopt.search.presolve import roof
from mapopt.search.prover import Prover
from mapopt.search.slots.board import find_board
from mapopt.search.slots.prover import slot_prover

MAJOR = 5.0  # and of one that is made for the graph's structure, beside all the general ones
CROWDED = 4  # entries for each label; with more, bitsets usually beat the dual
THIN = 0.02  # of all pairs; with fewer in conflict, the dual prices a budget far better than bitsets do
COVER_WORK = 1500  # for each entry of such a graph
FEW_CLIQUES = 16  # beside rows, the simplex takes so many as rows
HIGHS_ROWS = 8  # so many sparse rows make a general integer program, at which HiGHS is better
TINY = 2000  # entries; arc consistency often ends such a search before the dual is set up
SKEW = 20  # the mean cost over the median, past which no one softness suits the knapsacks
LOGICAL = 0.2  # tables that forbid this part of their entries mostly state logic
SMALL_LP = 30_000  # entries; HiGHS solves such an LP in about a tenth of a second
SPARSE = 6  # entries for each spin; with fewer, cycles usually end before elimination would


class Portfolio(Strategies):
    """Fills a schedule. ``solve_core`` is as for ``Bounding``; a core gets only the light strategies."""

    def __init__(self, goal: Goal, solve_core: Solving | None) -> None:
        super().__init__(goal)
        graph, add, size = goal.graph, self.schedule.add, self.size
        bounding = Bounding(self.schedule, self.incumbents, solve_core)
        if knapsacks := capacities.capacity_prover(graph, goal.run.rng):
            self._add_alone(knapsacks, LONG_RUN / 10)
            if size < TINY and _is_skewed(graph):
                add(self.handing_over(bounding), delay=LONG_RUN / 5)
            add(self.handing_over_late(), delay=2 * LONG_RUN)
        elif solve_core and is_general_program(graph):
            add(self.handing_over(bounding), delay=5 * MILLISECOND + 200 * size)
            self._add_general(bounding, whole=True)
        elif prover := _linear_prover(goal):
            self._add_alone(prover, LONG_RUN)
        elif is_spin_glass(graph):
            self._add_for_spins()
        else:
            self._add_general(bounding, whole=solve_core is not None)

    def _add_alone(self, prover: Prover, head_start: float) -> None:
        """A prover that finds its own solutions."""
        self.schedule.add(self.proving(prover))
        self._add_walking(head_start + 100 * self.size, MINOR**2)

    def _add_walking(self, delay: float, share: float) -> None:
        self.schedule.add(self.patiently(self.walking()), delay, share)

    def _add_general(self, bounding: Bounding, whole: bool) -> None:
        graph, add, size = self.goal.graph, self.schedule.add, self.size
        if board := find_board(graph):
            add(swapping(self.goal, board), share=MAJOR)
            if exact := slot_prover(graph, board):
                add(self.proving(exact), delay=MILLISECOND, share=MAJOR)
        if _states_logic(graph):  # the LP is often tight, but so degenerate that messages travel slowly
            add(bounding.root(), delay=5 * MILLISECOND, share=MINOR)
            self._add_walking(20 * MILLISECOND, MINOR)
            if whole:
                add(self.simplex(), delay=20 * MILLISECOND + 2000 * size)
        elif graph.cliques:
            self._add_for_conflicts(bounding)
        else:  # beliefs give a better start than local search alone
            add(bounding.root())
            self._add_walking(3 * MILLISECOND + 100 * size, MINOR)
        if whole and (setting_up := subsets.setting_up(graph)) < math.inf:
            add(self.picking(setting_up), delay=10 * MILLISECOND + 2 * setting_up)
        if (setting_up := consistency.setting_up(graph)) < math.inf:
            add(self.enforcing(setting_up), delay=setting_up if size > TINY else -FIRST_LOOK / 4)
        if whole and graph.pairs and setting_up < math.inf:
            add(self.patiently(self.regions()), delay=50 * MILLISECOND + 10 * setting_up)
        elif whole:
            searches = Neighbourhoods(self.incumbents).steps()
            add(self.patiently(searches), delay=50 * MILLISECOND + 1000 * size, share=MINOR)
        add(self.eliminating(), delay=(1 if graph.dense_factors() else 50) * MILLISECOND + 50 * size)

    def _add_for_conflicts(self, bounding: Bounding) -> None:
        graph, add, size = self.goal.graph, self.schedule.add, self.size
        self._add_walking(0, 2 * MINOR)
        if prover := conflicts.bitset_prover(graph, self.goal.run.rng):
            thin = bool(graph.rows) and len(graph.cliques.label) < THIN * graph.variable_count**2
            crowded = size > CROWDED * len(graph.nodes.cost) and not thin
            add(self.while_closing(prover), share=MINOR**2 if thin else 1.0)
            add(bounding.root(), delay=COVER_WORK * size * crowded, share=1.0 if thin else MINOR)
            if may_suit(graph):
                add(self.patiently(transversals(self.goal)), 10 * MILLISECOND + 100 * size, 1 / MINOR)
        else:
            add(bounding.root())

    def _add_for_spins(self) -> None:
        """The pairwise dual goes first where fields are strong or nothing is frustrated, and else last."""
        strategies, add, size = SpinStrategies(self.schedule), self.schedule.add, self.size
        root, wait = Bounding(self.schedule, self.incumbents, None).root(), 5 * MILLISECOND + 1000 * size
        if roof.promising(strategies.spins):
            add(root)
            add(strategies.flowing())
        else:
            add(root, 2 * wait, MINOR)
            wait = 0
        add(self.patiently(strategies.annealing()), wait)
        add(strategies.cutting(), wait)
        sparse = size < SPARSE * self.goal.graph.variable_count
        add(self.eliminating(), wait + (10 if sparse else 2) * MILLISECOND + 50 * size)


def _is_skewed(graph: Graph) -> bool:
    margin = graph.nodes.cost - graph.nodes.minima()[graph.nodes.owner]
    margin = margin[(margin > 0) & (margin < math.inf)]
    return bool(len(margin) and margin.mean() > SKEW * np.median(margin))


def _states_logic(graph: Graph) -> bool:
    small = bool(graph.tables) and graph.size < SMALL_LP and not (graph.rows or graph.choices)
    return small and bool(np.isinf(graph.tables.values).mean() > LOGICAL)


def _linear_prover(goal: Goal) -> Prover | None:
    graph = goal.graph
    if not graph.rows or len(graph.cliques.start) - 1 > FEW_CLIQUES:
        return None
    return linear.knapsack_prover(graph) or linear.simplex_prover(graph, goal.run.rng)


def is_general_program(graph: Graph) -> bool:
    sparse = 2 * lengths(graph.rows.start) < len(graph.nodes.cost) - graph.variable_count
    return graph.kinds <= {"rows", "cliques", "choices"} and sparse.sum() >= HIGHS_ROWS
