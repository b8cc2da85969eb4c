"""How each method solves a model that has lazy constraints.

Every method can work in rounds, on the rows found so far. Where the relaxation is worth cutting, that is,
for a circuit or for a function that takes fractional points, ``auto`` first tries branch and cut.
"""

import math
from collections.abc import Callable, Iterator
from itertools import accumulate, islice

from mapopt.auto.reducing import solving
from mapopt.auto.schedule import MILLISECOND, Schedule, Steps
from mapopt.cutting.networks import Network
from mapopt.cutting.rounds import Round, in_rounds
from mapopt.cutting.screened import Screened
from mapopt.cutting.tours import MAX_NODES, TourSearch
from mapopt.cutting.tree import BranchAndCut
from mapopt.goal import Goal
from mapopt.model.circuits import Circuit

FIRST_SLICES = 4  # of tour search, before any bound
TOUR_SHARES = 0.1, 1.0  # while it finds nothing, and while it does
STALE = 3  # it is stale after this many times the work that its last tour took
LEAST_PAID = 10 * MILLISECOND
FIRST_PATIENCE, PATIENCE_GROWTH = 20 * MILLISECOND, 1.2  # the work for a round that is known to lack rows


def solve_lazily(whole: Goal, name: str, method: Callable[[Goal], None]) -> None:
    run = whole.run
    run.rounds_bound |= name == "auto"
    if not whole.solved and len(whole.graph.nodes.cost) == run.model.label_count:
        _use_structure(Screened(whole), name)
    if run.stopped():
        return
    if name == "auto":
        in_rounds(run, _Impatient().solve, patience=math.inf)
    else:
        in_rounds(run, method)


def _use_structure(goal: Screened, name: str) -> None:
    """All methods but the baselines get a short search for a circuit, as they get local search elsewhere."""
    lazy = goal.run.model.lazy
    circuit = next((each.separate for each in lazy if isinstance(each.separate, Circuit)), None)
    searching = circuit and circuit.node_count <= MAX_NODES and not name.startswith("highs")
    search = TourSearch(goal, circuit) if circuit and searching else None
    tours = search.steps() if search else iter(())
    for _ in islice(tours, FIRST_SLICES):
        if goal.finished():
            return
    if name == "auto" and (circuit or any(each.fractional for each in lazy)):
        tree = BranchAndCut(goal, Network.around(circuit) if circuit else None, search and search.guide)
        schedule = Schedule(goal)
        schedule.add(tree.steps())
        schedule.add(_while_it_pays(schedule, tours))
        for _ in schedule.run():
            if tree.ended:
                return


def _while_it_pays(schedule: Schedule, tours: Iterator[float]) -> Steps:
    spent, paid = 0.0, float(LEAST_PAID)
    cost = schedule.goal.cost
    for work in tours:
        spent += work
        paid = max(paid, spent) if schedule.goal.cost < cost else paid
        schedule.current.share = TOUR_SHARES[spent < STALE * paid]
        yield work
        cost = schedule.goal.cost


class _Impatient:
    """``auto``, which leaves a hard relaxation unfinished once it is known to lack rows."""

    def __init__(self) -> None:
        self._patience = float(FIRST_PATIENCE)

    def solve(self, goal: Round) -> None:
        for spent in accumulate(solving(goal)):
            if spent > self._patience and goal.found:
                self._patience *= PATIENCE_GROWTH
                return
