"""Messages between binary variables, one number each: the cost of label 1 less that of label 0.

An edge costs its ``coupling`` when both its variables take label 1. Variables are renumbered in the order
of the sweep and cut into batches without an edge inside, whose messages are computed in vector lanes.
"""

import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Matrix, Offsets, group, ints, lengths, sums
from mapopt.inference.field import Field
from mapopt.inference.messages import Messages, Rule, State, Value, Weights
from mapopt.jit import inline, kernel, unsigned
from mapopt.lanes import decay

BATCH = 256  # ends; their scratch space stays in the first-level cache
END_WORK = 5
_ATANH = tuple(2 / power for power in range(17, 0, -2))  # the series of 2 atanh(z), to 1e-10 for |z| <= 1/3


class _Web(NamedTuple):
    """Variable ``v`` has the ends ``start[v]`` to ``start[v + 1] - 1``."""

    start: Offsets
    batch: Ints  # the first variable of each
    margin: Floats  # of the unary costs
    pull: Floats
    anchor: Floats
    other: Ints  # by end, like those below: the variable across the edge
    reverse: Ints  # and its end
    coupling: Floats
    weight: Floats
    rooted: Floats
    scratch: Matrix


class Binaries(Messages):
    def __init__(self, field: Field, weights: Weights) -> None:
        super().__init__(field, weights)
        order = field.breadth_first()[0]  # in which neighbours seldom follow each other
        count, cost, (first, second, reward) = len(order), field.nodes.cost, field.graph.products
        self._rank = ints(order.argsort())
        # With x the label that a product wants: [x taken] = [label 1] if x is 1, and else 1 - [label 1].
        one, other = 2.0 * (first & 1) - 1, 2.0 * (second & 1) - 1
        margin = cost[1::2] - cost[::2] - sums(first // 2, reward * one * (other < 0), count)
        margin -= sums(second // 2, reward * other * (one < 0), count)
        self._constant = float(cost[::2].sum() - reward[(one < 0) & (other < 0)].sum())
        variable = self._rank[field.scopes.label]
        start, end = group(variable, count)
        place = np.empty(len(end), np.int32)
        place[end] = np.arange(len(end), dtype=np.int32)
        self.state = State(margin[order], np.zeros(len(end)))
        self.anchor = self.state.belief.copy()
        self._web = _Web(
            start=start,
            batch=np.zeros(count + 1, np.int32),
            margin=self.state.belief.copy(),
            pull=self.pull[order],
            anchor=self.anchor,
            other=variable[end ^ 1],
            reverse=place[end ^ 1],
            coupling=(-reward * one * other)[end >> 1],
            weight=weights.weight[end >> 1],
            rooted=weights.rooted[end],
            scratch=np.empty((2, BATCH + lengths(start).max())),
        )
        batch = self._web.batch[: _cut(self._web) + 1]
        self._divide(ints(np.arange(len(batch) - 1)), END_WORK * lengths(start[batch] + batch))

    def _update(self, rule: Rule, source: State, target: State, call: Ints) -> None:
        _sweep(self._web, rule, source, target, call)

    def _value(self, temperature: float) -> Value:
        margin = np.empty(len(self._rank))
        estimate, bound = _evaluate(self._web, State(margin, self.state.message), temperature)
        margin = np.multiply.outer(margin[self._rank], [1.0, -1.0]).ravel()
        belief = np.logaddexp(0.0, -margin) if temperature else np.maximum(0.0, -margin)
        return Value(belief, self._constant + estimate, self._constant + bound)


@kernel
def _cut(web: _Web) -> int:
    """Fill in the batches, and count them."""
    count = 0
    for variable in range(1, len(web.margin)):
        first = web.batch[count]
        full = web.start[variable] - web.start[first] + variable - first >= BATCH
        for other in web.other[web.start[variable] : web.start[variable + 1]]:
            full |= first <= other < variable
        if full:
            count += 1
            web.batch[count] = variable
    web.batch[count + 1] = len(web.margin)
    return count + 1


@inline
def _message(cavity: float, coupling: float, temperature: float) -> float:
    """``softmin(0, cavity + coupling) - softmin(0, cavity)``."""
    joined, coldness = cavity + coupling, 1 / temperature
    above, below = decay(abs(joined) * coldness), decay(abs(cavity) * coldness)
    ratio, series = (
        (above - below) / (2 + above + below),
        0.0,
    )  # 2 atanh of it is log((1 + above) / (1 + below))
    for coefficient in _ATANH:
        series = series * (ratio * ratio) + coefficient
    return (joined if joined < 0 else 0.0) - (cavity if cavity < 0 else 0.0) - temperature * series * ratio


@kernel
def _sweep(web: _Web, rule: Rule, source: State, target: State, batches: Ints) -> None:
    cavity, fresh = web.scratch[0], web.scratch[1]
    for batch in batches:
        low, high = unsigned(web.batch[batch]), unsigned(web.batch[batch + 1])
        first, count = unsigned(web.start[low]), unsigned(web.start[high] - web.start[low])
        for place in range(count):
            end = first + place
            across = web.weight[end] * source.belief[unsigned(web.other[end])]
            cavity[place] = across - source.message[unsigned(web.reverse[end])]
        for place in range(count):
            end = first + place
            sent = _message(cavity[place], web.coupling[end], rule.temperature * web.weight[end])
            fresh[place] = sent + rule.damping * (source.message[end] - sent)
        for variable in range(low, high):
            total = web.margin[variable]
            for end in range(unsigned(web.start[variable]), unsigned(web.start[variable + unsigned(1)])):
                target.message[end] = sent = fresh[end - first]
                total += sent
            if rule.anchored:
                total = (total + web.pull[variable] * web.anchor[variable]) / (1 + web.pull[variable])
            target.belief[variable] = total


@inline
def _soft(one: float, other: float, temperature: float) -> float:
    blur = temperature * math.log(1 + decay(abs(one - other) / temperature))
    return min(one, other) - blur


@kernel
def _evaluate(web: _Web, state: State, temperature: float) -> tuple[float, float]:
    """Add up the messages into ``state.belief``, and return the estimate and the bound."""
    estimate = bound = 0.0
    for variable, margin in enumerate(web.margin):
        for end in range(web.start[variable], web.start[variable + 1]):
            margin += state.message[end]
        state.belief[variable] = margin
    for variable, margin in enumerate(state.belief):
        own = _soft(0.0, margin, temperature)
        estimate, bound = estimate + own, bound + own
        for end in range(web.start[variable], web.start[variable + 1]):
            if web.rooted[end] > 0:
                weight, across = web.weight[end], state.belief[web.other[end]]
                cavity, share = weight * across - state.message[web.reverse[end]], web.rooted[end] / weight
                base = _soft(0.0, cavity, temperature * weight) - weight * _soft(0.0, across, temperature)
                change = _message(cavity, web.coupling[end], temperature * weight) - state.message[end]
                estimate += share * (base + _soft(0.0, margin + change, temperature) - own)
                bound += share * (base + min(0.0, change))
    return estimate, bound
