"""Mean field, and TAP, its correction to second order (Plefka 1982).

For any product ``q`` of distributions, ``-log Z <= F(q) = E[cost] - sum over i of H(q[i])``. An update
minimises that over one variable: ``-log q[i](x) = E[cost | x] + constant``. A label that meets a forbidden
entry gets no probability, so ``F`` stays finite from a start at which it is.

TAP takes ``E[R ** 2] / 2`` off ``F`` for each factor, where ``R`` is what is left of its table after the
best fit under ``q`` by a sum of unary costs. Its updates gain the term ``-E[R ** 2 | x] / 2``.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Matrix, ints
from mapopt.factors.graph import rounding
from mapopt.factors.nodes import costs_of, lowest
from mapopt.goal import Goal
from mapopt.inference.ends import Ends, spread
from mapopt.inference.field import IMPOSSIBLE, Estimate, Field, normalised
from mapopt.inference.iteration import Options, calls, converge, distance
from mapopt.inference.messages import Rule
from mapopt.inference.propagation import messages_of, sweeping
from mapopt.jit import helper, kernel, load_module, unsigned
from mapopt.run import Run

HEAD_START = 30  # sweeps of belief propagation, for one of the starts
NUDGE = 0.1  # random costs, to get the other start off the symmetric saddle point
SEARCH_WORK = 50_000_000  # for a better first solution, once there is one


class _Web(NamedTuple):
    ends: Ends
    blank: Floats  # zeros, by slot
    mean: Floats  # by slot: the table's mean, given the label
    scratch: Matrix  # by label: the new belief, and the mean squared rest
    joint: Matrix  # by entry: probabilities, and sums of means


class _Descent:
    """Beliefs are ``-log q``."""

    def __init__(self, field: Field, options: Options, run: Run) -> None:
        ends, self._options, self._run = Ends.build(field), options, run
        slots = np.zeros(ends.slot[-1]), np.zeros(ends.slot[-1])
        self._web = _Web(ends, *slots, np.empty((2, field.nodes.sizes.max())), np.empty((2, len(ends.entry))))
        self._calls = calls(ints(np.arange(field.graph.variable_count)), 2 * ends.work(field))

    def _sweeping(self, belief: Floats, corrected: bool) -> Iterator[float]:
        while True:
            earlier, stiffest = belief.copy(), 1.0
            for call in self._calls:
                stiffest = max(stiffest, _sweep(self._web, belief, call, corrected, True)[1])
                if self._run.stopped():
                    break
            yield stiffest * distance(earlier, belief)

    def minimise(self, belief: Floats, corrected: bool) -> Estimate:
        """Improve the beliefs in place."""
        options = self._options
        converged = converge(
            self._sweeping(belief, corrected), self._run, options.tolerance, options.max_sweeps
        )
        energy = math.fsum(_sweep(self._web, belief, call, corrected, False)[0] for call in self._calls)
        return Estimate(np.exp(-belief), energy, converged)


def _starts(field: Field, options: Options, run: Run) -> Iterator[Floats | None]:
    """Beliefs of finite free energy. None says that there is no solution."""
    nodes = field.nodes
    if not field.has_zeros():
        messages = messages_of(field)
        converge(sweeping(messages, Rule(), run), run, options.tolerance, min(HEAD_START, options.max_sweeps))
        belief = messages.value(1.0).belief
        del messages
        yield belief
        yield normalised(nodes, NUDGE * run.rng.random(len(nodes.cost)))[0]
        return
    goal, work, sweeps = Goal(run, field.graph._replace(constant=0.0)), 0.0, run.sweeps
    for spent in load_module("mapopt.auto.reducing").solving(goal):
        work += spent * (goal.labels is not None)
        if work > SEARCH_WORK or run.stopped():
            break
    run.sweeps = sweeps
    if goal.labels is not None:
        yield np.where(nodes.chosen(goal.labels)[:-1], 0.0, np.inf)
    elif goal.solved:
        yield None


def mean_field(field: Field, options: Options, run: Run, corrected: bool = False) -> Estimate:
    descent, found = None, []
    for belief in _starts(field, options, run):
        if belief is None:
            return IMPOSSIBLE
        descent = descent or _Descent(field, options, run)
        found.append((descent.minimise(belief, False), belief))
        if run.stopped():
            break
    if descent is None:
        return Estimate()
    best, belief = min(found, key=lambda each: each[0].free_energy or 0.0)
    if corrected:
        return descent.minimise(belief, True)
    magnitude, terms = field.graph.magnitude()
    margin = rounding(terms) * (magnitude + len(belief))
    return best._replace(free_energy=(best.free_energy or 0.0) + margin)


def tap(field: Field, options: Options, run: Run) -> Estimate:
    return mean_field(field, options, run, corrected=True)


@helper
def _average(web: _Web, belief: Floats, end: int) -> tuple[int, int]:
    """Fill in an end's means, and leave the others' joint labels and probabilities in the scratch space."""
    ends, chance = web.ends, web.joint[0]
    count, stride = spread(ends, end, belief, 1.0, web.blank, chance)
    for place in range(count):
        chance[place] = math.exp(-chance[place])
    for label in range(ends.slot[end + 1] - ends.slot[end]):
        mean = 0.0
        for place in range(unsigned(count)):
            mean += chance[place] * ends.factors.values[unsigned(ends.entry[place] + label * stride)]
        web.mean[ends.slot[end] + label] = mean if mean < np.inf else np.inf  # also for 0 times infinity
    return count, stride


@helper
def _square_rests(web: _Web, belief: Floats, end: int, own: Floats) -> None:
    """Fill in an end's means, and put ``E[R ** 2 | x]`` into ``scratch[1]``. ``own`` has its beliefs."""
    ends, factor = web.ends, web.ends.factor[end]
    first, stop = ends.factors.start[factor], ends.factors.start[factor + 1]
    for other in range(first, stop):
        if other != end:
            _average(web, belief, other)
    count, stride = _average(web, belief, end)
    spread(ends, end, belief, 0.0, web.mean, web.joint[1])
    mean, overall = web.mean[ends.slot[end] :], 0.0
    for label, cost in enumerate(own):
        overall += math.exp(-cost) * mean[label] if cost < np.inf else 0.0
    for label, cost in enumerate(own):
        square, shift = 0.0, (stop - first - 1) * overall - mean[label]
        for place in range(count if cost < np.inf else 0):
            rest = ends.factors.values[ends.entry[place] + label * stride] + web.joint[1, place] + shift
            square += web.joint[0, place] * rest * rest
        web.scratch[1, label] = square


@kernel
def _sweep(web: _Web, belief: Floats, order: Ints, corrected: bool, updating: bool) -> tuple[float, float]:
    """Returns these variables' share of the free energy, if not updating, and the deepest cut of a step.

    A variable reacts to itself through the correction, so its step is cut by that term's curvature.
    """
    ends, total, square, energy, stiffest = web.ends, web.scratch[0], web.scratch[1], 0.0, 1.0
    for variable in order:
        cost, stiffness = costs_of(ends.nodes, variable), 1.0
        own = belief[ends.nodes.start[variable] : ends.nodes.start[variable + 1]]
        for label in range(len(own)):
            total[label], square[label] = cost[label], 0.0
        for end in ends.star[ends.star_start[variable] : ends.star_start[variable + 1]]:
            if corrected:
                _square_rests(web, belief, end, own)
            else:
                _average(web, belief, end)
            arity, most = ends.factors.start[ends.factor[end] + 1] - ends.factors.start[ends.factor[end]], 0.0
            for label in range(len(own)):
                total[label] += (web.mean[ends.slot[end] + label] - square[label] / 2) / (
                    1 if updating else arity
                )
                most = max(most, square[label])
            stiffness += most / 2
        if updating:
            _move(own, total[: len(own)], stiffness, corrected)
        for label in range(0 if updating else len(own)):
            energy += math.exp(-own[label]) * (total[label] - own[label]) if own[label] < np.inf else 0.0
        stiffest = max(stiffest, stiffness)
    return energy, stiffest


@helper
def _move(own: Floats, wanted: Floats, stiffness: float, corrected: bool) -> None:
    for label in range(len(own) if corrected else 0):
        wanted[label] = (
            own[label] + (wanted[label] - own[label]) / stiffness if own[label] < np.inf else np.inf
        )
    least, mass = lowest(wanted), 0.0
    for cost in wanted:
        mass += math.exp(least - cost)
    blur = math.log(mass)
    for label, cost in enumerate(wanted):
        own[label] = cost - least + blur
