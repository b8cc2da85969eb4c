"""The dual over all kinds of factor together: rebuild, sweep, ascend and evaluate.

For any dual vector, ``bound = constant + sum of each variable's least belief + each factor's floor``.
Smoothing at temperature T replaces the minima over variables and dense pairs by soft minima, which
makes the dual differentiable where coordinate ascent would stall. Other factors stay hard, so that
their updates stay cheap.
"""

from typing import NamedTuple

import numpy as np

from mapopt import lanes
from mapopt.arrays import Floats, Ints, Matrix
from mapopt.dual import updates
from mapopt.dual.updates import BACKWARDS, FORWARDS, STARS
from mapopt.factors import choices, cliques, links, pairs, products, rows
from mapopt.factors.nodes import Nodes, costs_of
from mapopt.factors.softness import least_of, soft_least_of
from mapopt.jit import helper, kernel
from mapopt.lanes import WIDTH

STREAK, CORRECTION, TEMPERATURE = range(3)  # sweeps since a restart; their least squared step; and where
HOT = 1 / 8  # of the typical cost; hotter than this, marginals say little
WOBBLE = 1.5  # steps that grow by more than this are the start of an oscillation


class Core(NamedTuple):
    """The beliefs, and the kinds with one dual number a factor, each followed by its part of ``dual``."""

    nodes: Nodes  # its costs are the beliefs
    unary: Floats
    products: products.Products
    share: Floats
    active: Ints  # an order of the products
    cliques: cliques.Cliques
    toll: Floats
    choices: choices.Choices
    level: Floats
    rows: rows.Rows
    multiplier: Floats
    dual: Floats
    reach: (
        Floats  # the rounding error that a unit of each dual number can leave; the last is for all messages
    )
    history: Matrix  # the dual after the last sweep, and where momentum then took it
    momentum: Floats
    reduced: Floats  # by how much taking each label would raise the bound, as of the last evaluation
    constant: float
    scale: float  # a typical cost


class Dense(NamedTuple):
    """The kinds that send a message to each label. Graphs without them pass None, and never compile them."""

    pairs: pairs.Pairs
    layout: pairs.Layout
    pair_message: Floats
    links: links.Links
    link_message: Floats
    scratch: Matrix


@kernel
def rebuild(core: Core, dense: Dense | None) -> float:
    """Clip the dual to its range and recompute the live beliefs from the original costs.

    Returns the part of the bound that is in neither the beliefs nor the dense pairs.
    """
    nodes = core.nodes
    for label, cost in enumerate(core.unary):
        nodes.cost[label] = cost if nodes.cost[label] < np.inf else np.inf
    products.reparametrise(core.products, core.share, nodes)
    if dense is not None:
        pairs.reparametrise(dense.pairs, dense.layout, dense.pair_message, nodes)
        links.reparametrise(dense.links, dense.link_message, nodes)
    return (
        core.constant
        + cliques.reparametrise(core.cliques, core.toll, nodes)
        + choices.reparametrise(core.choices, core.level, nodes)
        + rows.reparametrise(core.rows, core.multiplier, nodes)
    )


@helper
def sweep(core: Core, dense: Dense | None, temperature: float, rule: int, active: Ints) -> None:
    nodes = core.nodes
    products.sweep(core.products, core.share, nodes, active)
    cliques.sweep(core.cliques, core.toll, nodes, temperature)
    choices.sweep(core.choices, core.level, nodes, temperature)
    if dense is not None:
        edges, layout, message, scratch = dense.pairs, dense.layout, dense.pair_message, dense.scratch
        links.sweep(dense.links, dense.link_message, nodes, scratch, temperature)
        if temperature > 0 or rule == updates.TRWS:
            for manner in range(STARS, STARS + 1) if temperature > 0 else range(FORWARDS, BACKWARDS + 1):
                updates.visit(edges, layout, message, nodes, scratch, manner, temperature)
        else:
            updates.edge_sweep(edges, layout, message, nodes, scratch, rule == updates.MPLP_PLUS)
    rows.sweep(core.rows, core.multiplier, nodes, temperature, core.scale)


@kernel
def ascend(core: Core, dense: Dense | None, temperature: float, rule: int, sweeps: int) -> None:
    """Sweep all factors so many times. Above temperature 0, add Nesterov's momentum between sweeps."""
    active = core.active
    for repeat in range(sweeps):
        if temperature != core.momentum[TEMPERATURE]:
            core.momentum[STREAK], core.momentum[TEMPERATURE] = 0, temperature
        elif temperature > 0:  # only now, since threads may have gone on with the last sweep
            _check_momentum(core)
        if temperature > 0 and _extrapolate(core):
            rebuild(core, dense)
        sweep(core, dense, temperature, rule, active)
        if repeat == 0 and sweeps > 2:  # a product with a fixed end needs only one update
            active = active[: products.undecided(core.products, core.nodes, active)]


@helper
def _extrapolate(core: Core) -> bool:
    inertia = max(0.0, (core.momentum[STREAK] - 1) / (core.momentum[STREAK] + 2))
    for index, value in enumerate(core.dual):
        moved = value + inertia * (value - core.history[0, index]) if inertia > 0 else value
        core.history[0, index], core.history[1, index], core.dual[index] = value, moved, moved
    return inertia > 0


@helper
def _check_momentum(core: Core) -> None:
    """Restart if the sweep went against the momentum (O'Donoghue and Candes 2015), or had more to correct."""
    agreement = correction = 0.0
    for index, value in enumerate(core.dual):
        step = value - core.history[1, index]
        agreement, correction = agreement + step * (value - core.history[0, index]), correction + step * step
    state = core.momentum
    state[CORRECTION] = min(correction, state[CORRECTION]) if state[STREAK] else correction
    state[STREAK] = state[STREAK] + 1 if agreement > 0 and correction <= WOBBLE * state[CORRECTION] else 0


@kernel
def evaluate(core: Core, dense: Dense | None, temperature: float) -> tuple[float, float]:
    """The bound, less a margin for rounding in the dual, and the smoothed bound. Fills in ``reduced``."""
    nodes = core.nodes
    hard = soft = rebuild(core, dense)
    for variable in range(len(nodes.start) - 1):
        belief = costs_of(nodes, variable)
        least = least_of(belief)
        if least == np.inf:
            return np.inf, np.inf
        hard, soft = hard + least, soft + soft_least_of(belief, least, temperature)
        for label in range(nodes.start[variable], nodes.start[variable + 1]):
            core.reduced[label] = nodes.cost[label] - least
    if dense is not None:
        links.add_reduced_costs(dense.links, nodes, dense.scratch, core.reduced)
        edges, layout, message = dense.pairs, dense.layout, dense.pair_message
        floors = pairs.evaluate(edges, layout, message, nodes, dense.scratch, temperature, core.reduced)
        hard, soft = hard + floors[0], soft + floors[1]
    return hard - _rounding_margin(core.dual, core.reach), soft


@helper
def _rounding_margin(dual: Floats, reach: Floats) -> float:
    own, zero = lanes.span(reach, 0, len(reach) - 1), lanes.splat(0.0)
    margins, rest = zero, lanes.splat(reach[len(own)])
    for index in range(0, len(dual), WIDTH):
        value, rate = lanes.take(dual, index), lanes.take(own, index) if index < len(own) else rest
        part = lanes.multiply(lanes.if_finite(value, value, zero), lanes.if_finite(rate, rate, rest))
        margins = lanes.subtract(margins, lanes.minimum(part, lanes.subtract(zero, part)))
    return lanes.total(margins)
