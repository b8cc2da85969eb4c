"""Messages of tables of any size and order. Those of pairs come from the kernel that the dual uses."""

import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Matrix, spans, sums
from mapopt.factors.bands import ROOM
from mapopt.factors.pairs import PADDING, Layout, Pairs, cavity, limits, send
from mapopt.factors.softness import least_of, soft_least_of
from mapopt.inference.ends import Ends, spread
from mapopt.inference.field import Field, normalised
from mapopt.inference.messages import Messages, Rule, State, Value, Weights
from mapopt.inference.weighted import NOT_WEIGHTED, Weighted, send_weighted
from mapopt.jit import helper, inline, kernel, unsigned
from mapopt.lanes import (
    WIDTH,
    add,
    if_finite,
    load,
    minimum,
    multiply,
    put,
    span,
    splat,
    store,
    subtract,
    take,
)

TREELIKE = 1.25  # edges a variable; with more, sweeps keep the given order, which the cache prefers


class _Web(NamedTuple):
    ends: Ends
    pairs: Pairs  # the first factors
    layout: Layout
    weighted: Weighted  # empty unless every temperature is 1
    weights: Weights
    pull: Floats
    anchor: Floats
    cap: float  # no message on a tree is this large, but around cycles of zeros they can grow for ever
    scratch: Matrix  # by label: a cavity, a message, a belief, and the weights of a cavity
    joint: Matrix  # by entry: the cavities, and their sums with the table


class Tables(Messages):
    def __init__(self, field: Field, weights: Weights, summing: bool = True) -> None:
        """Messages that are not ``summing`` are only for temperature 0, and take less memory."""
        super().__init__(field, weights)
        nodes, pairs, ends = field.nodes, field.graph.pairs, Ends.build(field)
        layout = Layout.build(pairs, nodes)
        self.state = State(nodes.cost - nodes.minima()[nodes.owner], np.zeros(ends.slot[-1]))
        self.anchor = self.state.belief.copy()
        self._web = _Web(
            ends=ends,
            pairs=pairs,
            layout=layout,
            weighted=Weighted.build(pairs, layout)
            if summing and (weights.weight == 1).all()
            else NOT_WEIGHTED,
            weights=weights,
            pull=self.pull,
            anchor=self.anchor,
            cap=2 * (self._magnitude + float(np.log(nodes.sizes).sum())) - math.log(np.finfo(float).tiny),
            scratch=np.zeros((4, ROOM * nodes.sizes.max() + PADDING)),
            joint=np.empty((2, len(ends.entry))),
        )
        count = field.graph.variable_count
        treelike = len(ends.factor) - len(ends.factors.offset) < TREELIKE * count
        order = field.breadth_first()[0] if treelike else np.arange(count, dtype=np.int32)
        self._divide(order, ends.work(field)[order])

    def _update(self, rule: Rule, source: State, target: State, call: Ints) -> None:
        _sweep(self._web, rule, source, target, call)

    def decided(self) -> Ints:
        """Give one variable after another, roots first, its best label beside those given so far."""
        state = State(self.state.belief.copy(), self.state.message.copy())
        for call in self._forwards:
            _sweep(self._web, Rule(0.0, deciding=True), state, state, call)
        return self.field.nodes._replace(cost=state.belief).cheapest()

    def _value(self, temperature: float) -> Value:
        nodes, scope, message = self.field.nodes, self.field.scopes.label, self.state.message
        total = nodes.cost + sums(spans(nodes.start[scope], nodes.sizes[scope]), message, len(nodes.cost))
        total[self.state.belief == np.inf] = np.inf
        least = nodes._replace(cost=total).minima()
        if least.max() == np.inf:
            return Value(total, math.inf, math.inf)
        belief, least = normalised(nodes, total) if temperature else (total - least[nodes.owner], least)
        estimate, bound = _evaluate(self._web, State(belief, message), temperature)
        return Value(belief, float(least.sum()) + estimate, float(least.sum()) + bound)


@inline
def _send(web: _Web, state: State, end: int, temperature: float) -> None:
    """Put a factor's message to this end into ``scratch[1]``."""
    ends, weight = web.ends, web.weights.weight[unsigned(web.ends.factor[unsigned(end)])]
    if end < 2 * len(web.pairs.first):
        first, stop = limits(ends.nodes.start, ends.factors.scope[unsigned(end ^ 1)])
        slot = ends.slot[unsigned(end ^ 1)]
        belief, sent = span(state.belief, first, stop), span(state.message, slot, slot + stop - first)
        cavity(belief, sent, weight, web.scratch[0])
        other, out = web.scratch[0], web.scratch[1]
        quick = (
            temperature == 1 and len(web.weighted.summary) > 0 and web.layout.band[unsigned(end >> 1)] <= 1
        )
        if not (
            quick and send_weighted(web.weighted, web.pairs, web.layout, end, other, web.scratch[3], out)
        ):
            send(web.pairs, web.layout, end, other, out, weight * temperature)
    else:
        _send_from_table(web, state, end, weight, weight * temperature)


@helper
def _send_from_table(web: _Web, state: State, end: int, weight: float, temperature: float) -> None:
    ends, cavities = web.ends, web.joint[0]
    count, stride = spread(ends, end, state.belief, weight, state.message, cavities)
    total = span(web.joint[1], 0, count)
    for label in range(ends.slot[end + 1] - ends.slot[end]):
        for place in range(unsigned(count)):
            total[place] = cavities[place] + ends.factors.values[unsigned(ends.entry[place] + label * stride)]
        web.scratch[1, label] = soft_least_of(total, least_of(total), temperature)


@kernel
def _sweep(web: _Web, rule: Rule, source: State, target: State, order: Ints) -> None:
    ends, fresh, total, never = web.ends, web.scratch[1], web.scratch[2], splat(np.inf)
    for variable in order:
        first, stop = limits(ends.nodes.start, variable)
        size, pull = stop - first, web.pull[variable] * rule.anchored
        cost, old = span(ends.nodes.cost, first, stop), span(source.belief, first, stop)
        for label in range(0, size, WIDTH):
            anchor = multiply(splat(pull), take(span(web.anchor, first, stop), label))
            store(total, label, if_finite(take(old, label), add(take(cost, label), anchor), never))
        for end in span(ends.star, *limits(ends.star_start, variable)):
            _send(web, source, end, rule.temperature)
            slot, least = ends.slot[unsigned(end)], splat(least_of(span(fresh, 0, size)))
            before, after = span(source.message, slot, slot + size), span(target.message, slot, slot + size)
            for label in range(0, size, WIDTH):
                sent = minimum(subtract(load(fresh, label), least), splat(web.cap))
                sent = add(sent, multiply(splat(rule.damping), subtract(take(before, label), sent)))
                put(after, label, sent)
                store(total, label, if_finite(load(fresh, label), add(load(total, label), sent), never))
        _settle(span(total, 0, size), span(target.belief, first, stop), 1 / (1 + pull), rule.deciding)


@inline
def _settle(total: Floats, belief: Floats, scale: float, deciding: bool) -> None:
    least = least_of(total)
    if deciding:
        taken = False
        for label in range(len(total) if least < np.inf else 0):
            belief[label] = 0.0 if total[label] == least and not taken else np.inf
            taken |= total[label] == least
        return
    for label in range(0, len(total), WIDTH):
        part = take(total, label)
        put(belief, label, if_finite(part, multiply(subtract(part, splat(least)), splat(scale)), part))


@kernel
def _evaluate(web: _Web, state: State, temperature: float) -> tuple[float, float]:
    ends, estimate, bound = web.ends, 0.0, 0.0
    for end, rooted in enumerate(web.weights.rooted):
        if rooted > 0:
            _send(web, state, end, temperature)
            first, stop = limits(ends.nodes.start, ends.factors.scope[end])
            total, lowest = span(web.scratch[1], 0, stop - first), np.inf
            for label in range(stop - first):
                change, belief = (
                    total[label] - state.message[ends.slot[end] + label],
                    state.belief[first + label],
                )
                total[label], lowest = change + belief, min(lowest, change) if belief < np.inf else lowest
            share = rooted / web.weights.weight[ends.factor[end]]
            estimate += share * soft_least_of(total, least_of(total), temperature)
            bound += share * lowest
    return estimate, bound
