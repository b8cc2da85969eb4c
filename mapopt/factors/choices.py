"""Implications: a variable whose labels each need some other label, as a customer needs an open facility.

Where such a variable meets nothing else, it always takes its cheapest available label. It then
leaves the graph, and what remains is a factor over the labels that it needs.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Offsets, floats, ints, lengths, offsets, spans
from mapopt.factors.nodes import NONE, TRUST, Nodes, chance, margin
from mapopt.jit import helper, inline, kernel, unsigned


class Choices(NamedTuple):
    """Each costs the first ``price`` in its list whose ``needed`` label is taken, or else ``fallback``.

    Prices rise along a list and are below the fallback, which may be infinite. Needed labels belong
    to binary variables.
    """

    start: Offsets
    needed: Ints
    price: Floats
    fallback: Floats

    def __bool__(self) -> bool:
        return len(self.fallback) > 0

    def picks(self, chosen: Mask) -> Offsets:
        """The position of the option that each choice takes, or NONE for the fallback."""
        picks = np.empty(len(self.fallback), np.int64)
        _pick(self, chosen, picks)
        return picks

    def cost(self, chosen: Mask) -> float:
        picks = self.picks(chosen)
        return float(self.price[picks[picks != NONE]].sum() + self.fallback[picks == NONE].sum())


NO_CHOICES = Choices(offsets([0]), ints(), floats(), floats())


def price_order(start: Offsets, price: Floats) -> Offsets:
    """The positions that sort each list by price."""
    count = lengths(start)
    if len(count) and (count == count[0]).all():
        order = price.reshape(len(count), count[0]).argsort(axis=1)
        order += start[:-1, np.newaxis]
        return order.ravel()
    order = np.empty(len(price), np.int64)
    for size in np.unique(count):  # lists of one length sort together, as the rows of a matrix
        first = start[:-1][count == size]
        block = spans(first, np.full(len(first), size)).reshape(len(first), size)
        order[block] = first[:, np.newaxis] + price[block].argsort(axis=1)
    return order


@kernel
def _pick(choices: Choices, chosen: Mask, picks: Offsets) -> None:
    for choice in range(len(picks)):
        picks[choice] = NONE
        for option in range(choices.start[choice], choices.start[choice + 1]):
            if chosen[choices.needed[option]]:
                picks[choice] = option
                break


@kernel
def propagate(choices: Choices, nodes: Nodes) -> int:
    """Make a choice's last option certain where it has no fallback. Returns how many labels died."""
    killed = 0
    for choice in range(len(choices.fallback)):
        if choices.fallback[choice] < np.inf:
            continue
        left, last = 0, choices.needed[choices.start[choice]]
        for option in range(choices.start[choice], choices.start[choice + 1]):
            if nodes.cost[choices.needed[option]] < np.inf:
                left, last = left + 1, choices.needed[option]
                if left == 2:
                    break
        # With no option left, this kills the last label of a variable, which shows the infeasibility.
        if left < 2 and nodes.cost[nodes.twin[last]] < np.inf:
            nodes.cost[nodes.twin[last]] = np.inf
            killed += 1
    return killed


# The dual: a choice pays its ``level``, at most the fallback, and each option that is priced below
# that earns the difference for the label that it needs. Only those options are ever visited.


@inline
def _pay(choices: Choices, choice: int, level: float, nodes: Nodes) -> None:
    for option in range(choices.start[choice], choices.start[choice + 1]):
        surplus = level - choices.price[unsigned(option)]
        if surplus <= 0:
            break
        nodes.cost[unsigned(choices.needed[unsigned(option)])] -= surplus


@helper
def reparametrise(choices: Choices, level: Floats, nodes: Nodes) -> float:
    """Clip the levels and add their payments to the beliefs. Returns the choices' part of the bound."""
    floor = 0.0
    for choice in range(len(level)):
        level[choice] = min(level[choice], choices.fallback[choice])
        floor += level[choice]
        _pay(choices, choice, level[choice], nodes)
    return floor


@helper
def sweep(choices: Choices, level: Floats, nodes: Nodes, temperature: float) -> None:
    """Move each level towards where the smoothed marginals of the options below it add up to 1."""
    for choice in range(len(level)):
        first, end = choices.start[choice], choices.start[choice + 1]
        best = second = choices.fallback[choice]  # the levels at which one option, then two, are worth taking
        for option in range(first, end):
            price, needed = choices.price[unsigned(option)], choices.needed[unsigned(option)]
            if price < level[choice]:
                nodes.cost[unsigned(needed)] += level[choice] - price
            elif price >= second:
                break
            threshold = price + max(margin(nodes, needed), 0.0)
            second, best = min(second, max(best, threshold)), min(best, threshold)
        if second == np.inf:
            level[choice] = best if best < np.inf else level[choice]
        elif temperature == 0:
            level[choice] = 0.5 * (best + second)
        else:
            start = min(max(level[choice], best - 2 * TRUST * temperature), second)
            needs, prices = choices.needed[first:end], choices.price[first:end]
            level[choice] = min(_newton_step(needs, prices, nodes, start, temperature), second)
        _pay(choices, choice, level[choice], nodes)


@inline
def _newton_step(needed: Ints, price: Floats, nodes: Nodes, start: float, temperature: float) -> float:
    """Follow the marginals' tangents from the level ``start``; their sum jumps at each price passed."""
    coldness = 1 / temperature
    option, excess, slope = 0, -1.0, 1e-300
    while option < len(price) and price[unsigned(option)] < start:
        taken = chance((margin(nodes, needed[unsigned(option)]) + price[unsigned(option)] - start) * coldness)
        excess, slope = excess + taken, slope + taken * (1 - taken) * coldness
        option += 1
    level, direction = start, 1 if excess < 0 else -1
    option -= direction < 0
    while excess * direction < 0:
        target = min(max(level - excess / slope, start - TRUST * temperature), start + TRUST * temperature)
        if not 0 <= option < len(price) or (target - price[option]) * direction <= 0:
            return target
        excess, level = excess + slope * (price[option] - level), price[option]
        origin = level if direction > 0 else start  # where this option's tangent touches
        taken = chance((margin(nodes, needed[option]) + level - origin) * coldness)
        rate = taken * (1 - taken) * coldness
        excess += direction * (taken + rate * (level - origin))
        slope, option = max(slope + direction * rate, 1e-300), option + direction
    return level
