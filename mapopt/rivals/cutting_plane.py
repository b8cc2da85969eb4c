"""Kelley's cutting planes on the multipliers of the side constraints (Lim, Jung and Kohli 2014).

With the multipliers fixed, what is left has no side constraints, and dual ascent solves it. Any solution
of that, whole or fractional, gives a plane ``cost + multipliers . use`` that lies above its value for all
multipliers. A small LP finds the highest point under the planes, which is tried next. It looks in a box
around the best point, since the first planes alone bound nothing.

The paper assumes an exact inner solver. Where the inner relaxation is not tight, whole solutions alone
would stop short of the LP, so the smoothed marginals give a plane too, cooled as the gap closes.
"""

import math

import numpy as np

from mapopt.arrays import Floats, owners, reduce_lists, sums
from mapopt.dual.ascent import Ascent
from mapopt.dual.state import Dual
from mapopt.factors.rows import NO_ROWS, Rows
from mapopt.goal import Goal
from mapopt.rivals.rival import Rival

PRECISION = 1e-6  # of the bound: the gap under the planes at which to stop
MOST_ROUNDS = 1000
INEXACTNESS = 0.2  # the part of that gap which smoothing may hide in the inner problem
HASTE = 1e-5  # of the inner annealing; a plane is only as good as its marginals
GROWTH = 3.0  # of the box, when a better point lies on its side
NUDGE = 0.01  # of the temperature, for the derivative that gives the entropy


class Planes:
    """Works in units of a typical cost, and of each row's heaviest weight, for the sake of the LP solver."""

    def __init__(self, rows: Rows, scale: float) -> None:
        self.heaviest = reduce_lists(np.maximum, np.abs(rows.weight), rows.start, 1.0)
        self.scale, self.radius = scale, 1.0
        self._limits = np.concatenate([rows.upper, -rows.lower]) / np.tile(self.heaviest, 2)
        self._uses: list[Floats] = []
        self._costs = np.zeros(0)

    def add(self, cost: float, use: Floats) -> None:
        if math.isfinite(cost):
            self._uses.append(use / self.heaviest)
            self._costs = np.append(self._costs, cost / self.scale)

    def lift_to(self, multiplier: Floats, value: float) -> None:
        """Raise the planes that a proved value shows to be too low, as those from marginals can be."""
        slopes = np.array(self._uses) @ (multiplier * self.heaviest)
        self._costs = np.maximum(self._costs, (value - slopes) / self.scale)

    def distance(self, one: Floats, other: Floats) -> float:
        return float(np.abs((one - other) * self.heaviest).max()) / self.scale

    def summit(self, centre: Floats) -> tuple[Floats, float] | None:
        """The highest point of the Lagrangian under the planes and within the box, and its height.

        The LP's columns are the multipliers' positive parts, their negative parts, and the inner value.
        """
        from scipy.optimize import linprog

        uses, finite = np.array(self._uses), np.isfinite(self._limits)
        middle = np.concatenate([centre, -centre]) * np.tile(self.heaviest, 2) / self.scale
        box = (middle[:, np.newaxis] + [-self.radius, self.radius]).clip(min=0) * finite[:, np.newaxis]
        solved = linprog(
            np.append(np.where(finite, self._limits, 0.0), -1.0),
            A_ub=np.column_stack([-uses, uses, np.ones(len(uses))]),
            b_ub=self._costs,
            bounds=np.vstack([box, [-np.inf, np.inf]]),
        )
        if not solved.success:
            return None
        positive, negative = np.split(solved.x[:-1].clip(*box.T), 2)
        return (positive - negative) * self.scale / self.heaviest, -solved.fun * self.scale


def cutting_plane(goal: Goal) -> None:
    rival = Rival(goal)
    ascent, multiplier = rival.ascent, rival.dual.parts.multiplier
    if not len(multiplier):
        rival.lp()
        return
    planes, centre = Planes(rival.dual.graph.rows, rival.dual.scale), multiplier.copy()
    gap, moved = rival.negligible(1.0), math.inf
    for _ in range(MOST_ROUNDS):
        if ascent.finished():
            break
        best = ascent.best
        _probe(rival, planes, min(ascent.hot, moved * planes.scale), INEXACTNESS * gap)
        if ascent.bound > best:
            planes.radius *= GROWTH if planes.distance(multiplier, centre) > planes.radius / 2 else 1
            centre = multiplier.copy()
        if ascent.finished() or (summit := planes.summit(centre)) is None:
            break
        if gap <= rival.negligible(PRECISION) >= summit[1] - ascent.best:
            break
        gap = max(min(gap, summit[1] - ascent.best), INEXACTNESS * gap)
        moved = planes.distance(summit[0], multiplier) + gap / planes.scale
        multiplier[:] = summit[0]
    rival.conclude()


def _probe(rival: Rival, planes: Planes, temperature: float, error: float) -> None:
    """Solve the inner problem at the dual's multipliers, to about this error, and add its planes."""
    dual, base = rival.dual, rival.goal.graph
    rows, multiplier = dual.graph.rows, dual.parts.multiplier
    row = owners(rows.start)
    cost = dual.graph.nodes.cost + sums(rows.label, multiplier[row] * rows.weight, len(dual.belief))
    inner = Dual(dual.graph._replace(rows=NO_ROWS).with_costs(np.where(dual.alive, cost, np.inf)))
    _copy_messages(dual, inner)
    apart = Goal(rival.goal.run, inner.graph)
    apart.noise = rival.goal.noise  # large multipliers must not widen the run's tolerance
    ascent = Ascent(apart, inner)
    ascent.anneal(temperature, HASTE, precision=error / max(abs(ascent.best), inner.scale))

    _copy_messages(inner, dual)
    dual.belief[~inner.alive] = np.inf
    rival.ascent.work += ascent.work
    rival.record(0)
    if rival.ascent.finished():
        return
    labels = dual.decode()
    planes.add(base._replace(rows=NO_ROWS).cost(labels), base.rows.use(base.nodes.chosen(labels)))
    use = sums(row, rows.weight * inner.marginals(ascent.temperature)[rows.label], len(multiplier))
    entropy_term = (inner.evaluate(ascent.temperature * (1 - NUDGE))[1] - ascent.smoothed) / NUDGE
    planes.add(ascent.smoothed + entropy_term - float(multiplier @ use), use)
    planes.lift_to(multiplier, ascent.bound)


def _copy_messages(source: Dual, target: Dual) -> None:
    for name, part in source.parts._asdict().items():
        if name != "multiplier":
            getattr(target.parts, name)[:] = part
