"""Messages from rows that are solved exactly, as multiple-choice knapsacks.

A row has one message for each of its terms, which is added to the belief of that term's label and taken
off the row's own costs. Dynamic programming over the row's use, backwards and then forwards, gives every
variable's min-marginals, and the messages move the beliefs towards them. Where the row's costs are only
what it was left with, that is ascent on the Lagrangian dual (min-marginal averaging; Lange and Swoboda
2021). Where they include the beliefs, it is belief propagation (Moallemi and Van Roy).

Minima are softened by a parabola rather than by exponentials: that is cheap, and nothing underflows.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Offsets
from mapopt.factors.nodes import NONE, Nodes
from mapopt.jit import helper, inline, kernel, unsigned
from mapopt.lanes import WIDTH, Lanes, add, least, load, minimum, multiply, splat, store, subtract

IDLE = 1.5  # softnesses: a heavier option that is this much dearer stays out of the table
STATE_WORK, LABEL_WORK, ITEM_WORK = 0.55, 2, 60  # nanoseconds, roughly


class Knapsacks(NamedTuple):
    """Rows ``sum of weight * [label] <= limit`` in whole numbers, with their terms in order of label."""

    start: Offsets
    label: Ints
    weight: Offsets
    limit: Offsets


class Rule(NamedTuple):
    """How a sweep moves the messages."""

    cavity: float  # 1 if rows see the beliefs, as in belief propagation; 0 for dual ascent
    step: float  # the part of the difference between min-marginal and belief that moves
    softness: float  # options this close in cost count for more than the better one alone
    ceiling: float  # on a min-marginal, since an option that does not fit has an infinite one


class Desk(NamedTuple):
    """Scratch space for one row. An item is a variable, and its options are its labels' distinct terms."""

    first: Offsets  # each item's first option
    variable: Ints
    idle: Ints  # 1 for an item that stays out of the table
    term: Offsets  # of each option; NONE for the one that stands for all labels without a term
    weight: Offsets  # above the item's lightest
    cost: Floats
    belief: Floats
    marginal: Floats
    table: Floats  # two forward layers, then the backward ones

    @staticmethod
    def of(items: int, options: int, entries: int) -> "Desk":
        lists = np.zeros(items + 1, np.int64), np.zeros(items, np.int32), np.zeros(items, np.int32)
        (term, weight), (cost, belief, marginal) = np.zeros((2, options), np.int64), np.zeros((3, options))
        return Desk(*lists, term, weight, cost, belief, marginal, np.zeros(entries))


@inline
def _soft(one: Lanes, other: Lanes, softness: Lanes, curvature: Lanes) -> Lanes:
    """The minimum, less ``max(softness - distance, 0)^2 / (4 softness)``."""
    low = minimum(one, other)
    near = minimum(subtract(subtract(add(one, other), add(low, low)), softness), splat(0.0))  # 0 for NaN
    return subtract(low, multiply(multiply(near, near), curvature))


@helper
def _relax(table: Floats, target: int, source: int, count: int, cost: float, softness: float) -> None:
    """Let ``count`` states from ``target`` on be reached from those from ``source`` on, at this cost."""
    costs, width, curvature = splat(cost), splat(softness), splat(0.25 / softness if softness else 0.0)
    for at in range(0, count, WIDTH):
        reached = add(load(table, source + at), costs)
        store(table, target + at, _soft(load(table, target + at), reached, width, curvature))


@inline
def _meet(table: Floats, before: int, after: int, count: int) -> float:
    best = splat(np.inf)
    for at in range(0, count, WIDTH):
        best = minimum(add(load(table, before + at), load(table, after + at)), best)
    return least(best)


@inline
def _fill(table: Floats, first: int, count: int, value: float) -> None:
    for at in range(first, first + count, WIDTH):
        store(table, at, splat(value))


@inline
def _unlisted(rows: Knapsacks, nodes: Nodes, variable: int, term: int, end: int, softness: float) -> float:
    """The least belief among a variable's labels that have none of these terms."""
    rest = np.inf
    for label in range(nodes.start[variable], nodes.start[variable + 1]):
        belief = nodes.cost[unsigned(label)]
        if term < end and rows.label[unsigned(term)] == label:
            term += 1
        elif belief < rest + softness:
            near = softness - abs(rest - belief)
            rest = min(rest, belief) - (0.25 * near * near / softness if near > 0 else 0.0)
    return rest


@inline
def _enter(desk: Desk, option: int, term: int, weight: int, belief: float, cost: float) -> int:
    desk.term[option], desk.weight[option], desk.belief[option], desk.cost[option] = (
        term,
        weight,
        belief,
        cost,
    )
    return option + 1


@helper
def _gather(
    rows: Knapsacks, row: int, nodes: Nodes, message: Floats, rule: Rule, desk: Desk
) -> tuple[int, int, float, int]:
    """List the items that have a choice. Returns their count, the room, the others' cost and the work."""
    term, end = rows.start[row], rows.start[row + 1]
    items = options = span = 0
    room, settled, work = rows.limit[row], 0.0, LABEL_WORK * (end - term)
    while term < end:
        variable, first, own = nodes.owner[rows.label[term]], options, term
        while term < end and rows.label[term] < nodes.start[variable + 1]:
            belief = nodes.cost[rows.label[term]]
            if belief < np.inf:
                options = _enter(
                    desk, options, term, rows.weight[term], belief, rule.cavity * belief - message[term]
                )
            term += 1
        if options == first:
            continue
        rest = _unlisted(rows, nodes, variable, own, term, rule.softness)
        if rest < np.inf:
            options = _enter(desk, options, NONE, 0, rest, rule.cavity * rest)
        lightest = first
        for option in range(first, options):
            if desk.weight[option] < desk.weight[lightest]:
                lightest = option
        base, heaviest, idle = desk.weight[lightest], 0, True
        for option in range(first, options):
            desk.weight[option] -= base
            desk.marginal[option] = desk.cost[option] - desk.cost[lightest]
            idle &= option == lightest or desk.marginal[option] >= IDLE * rule.softness
            heaviest = max(heaviest, desk.weight[option])
        room, span, settled = room - base, span + heaviest, settled + idle * desk.cost[lightest]
        work += ITEM_WORK + LABEL_WORK * (nodes.start[variable + 1] - nodes.start[variable])
        if options == first + 1:
            options = first
        else:
            desk.first[items], desk.variable[items], desk.idle[items] = first, variable, idle
            items += 1
    desk.first[items] = options
    return items, min(room, span), settled, work


@inline
def _answer(
    rows: Knapsacks, nodes: Nodes, message: Floats, rule: Rule, desk: Desk, item: int, reduced: Floats
) -> None:
    """Move an item's messages towards its min-marginals; or, with no step, add those to ``reduced``."""
    first, last, variable = desk.first[item], desk.first[item + 1] - 1, desk.variable[item]
    lowest = np.inf
    for option in range(first, last + 1):
        lowest = min(lowest, desk.marginal[option])
    if rule.step == 0:
        option = first
        for label in range(nodes.start[variable], nodes.start[variable + 1]):
            own = option <= last and desk.term[option] != NONE and rows.label[desk.term[option]] == label
            reduced[label] += desk.marginal[option if own else last] - lowest
            option += own
        return
    origin = min(desk.marginal[last] - lowest, rule.ceiling) - desk.belief[last]
    single = rule.cavity == 0 and last == first + 1 and nodes.twin[nodes.start[variable]] == NONE
    for option in range(first, last):
        change = rule.step * (
            min(desk.marginal[option] - lowest, rule.ceiling) - desk.belief[option] - origin
        )
        if single:  # an unlikely label leaves its slack with the row, and so tends to become idle
            change = min(change, 2 * IDLE * rule.softness + desk.belief[last] - desk.belief[option])
        message[desk.term[option]] += change
        nodes.cost[rows.label[desk.term[option]]] += change
        desk.cost[option] -= (1 - rule.cavity) * change


@kernel
def sweep(
    rows: Knapsacks, order: Offsets, nodes: Nodes, message: Floats, rule: Rule, desk: Desk, reduced: Floats
) -> tuple[float, float]:
    """Visit these rows. Returns the sum of their least costs, as they were found, and the work.

    ``nodes.cost`` has the beliefs, and an infinite one marks a dead label. With an empty ``reduced``,
    nothing but that sum is found.
    """
    total, work, table, softness = 0.0, 0.0, desk.table, rule.softness
    for row in order:
        items, room, settled, spent = _gather(rows, row, nodes, message, rule, desk)
        if room < 0:
            return np.inf, work + spent
        states = room + 1
        stride = states - states % WIDTH + 2 * WIDTH  # vectors run past the last state, into infinities
        layer = 2 * stride  # holds the least cost of the items still to come, for each use so far
        _fill(table, layer, states, 0.0)
        _fill(table, layer + states, WIDTH, np.inf)
        for item in range(items - 1, -1, -1):
            if not desk.idle[item]:
                layer += stride
                _fill(table, layer, stride, np.inf)
                for option in range(desk.first[item], desk.first[item + 1]):
                    weight = desk.weight[option]
                    _relax(
                        table, layer, layer - stride + weight, states - weight, desk.cost[option], softness
                    )
                    work += STATE_WORK * stride
        total, work = total + settled + table[layer], work + spent
        if not len(reduced):
            continue
        whole, before = layer, 0
        _fill(table, before, stride, np.inf)
        table[before] = 0.0
        for item in range(items):
            first, end, idle = desk.first[item], desk.first[item + 1], desk.idle[item]
            layer -= 0 if idle else stride
            for option in range(first, end):
                weight = desk.weight[option]
                if idle:
                    desk.marginal[option] += table[whole + weight] if weight < states else np.inf
                else:
                    desk.marginal[option] = desk.cost[option] + _meet(
                        table, before, layer + weight, states - weight
                    )
            _answer(rows, nodes, message, rule, desk, item, reduced)
            if not idle:
                after = stride - before
                _fill(table, after, stride, np.inf)
                for option in range(first, end):
                    weight = desk.weight[option]
                    _relax(table, after + weight, before, states - weight, desk.cost[option], softness)
                before = after
    return total, work
