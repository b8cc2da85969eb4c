"""The compiled loop of branch and bound on the dual state: depth first, resumable, in bounded memory.

A node is a list of decisions. It starts from its parent's dual, and is worked in rounds of smoothed
sweeps at a temperature tied to its gap, each followed by label fixing from the reduced costs. It is
dropped when its bound passes the cutoff, and branched on when more sweeps would not get it there.
"""

import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Matrix, Offsets
from mapopt.dual.kernels import HOT, Core, Dense, evaluate, sweep
from mapopt.dual.updates import MPLP
from mapopt.factors import choices, cliques, products, rows
from mapopt.factors.nodes import NONE, Nodes, costs_of, lowest
from mapopt.jit import copy, helper, inline, kernel
from mapopt.lanes import decay

DEPTH, ROUND, ACTIVE, VARIABLES = range(4)  # the counters; ROUND is CLOSED once the node is done with
BOUND, LAST_BOUND, TEMPERATURE, CEILING = range(4)  # the gauges, of the present node
CLOSED = -1

SWEEPS = 2  # in a round; the parent's dual is nearly right, and most nodes are settled in one or two rounds
MOST_ROUNDS = 20
BLUR = 0.45  # the part of a node's gap that smoothing may hide: less converges slowly, more prunes late
HOPE = 6  # go on while so many rounds like the last would close the gap
MEMORY = 0.9  # of a label's pseudo-costs, at each new trial
SURE = 0.95  # if the label to branch on is this likely or unlikely, the beliefs are nearly a solution


class Tree(NamedTuple):
    """The stack. Level ``d`` takes ``label[d]`` if ``taken[d]``, and otherwise rules it out."""

    counters: Offsets
    gauges: Floats
    label: Ints
    taken: Mask
    pending: Mask  # whether the opposite decision is still to be tried
    bound: Floats  # of the node that was branched on, as are the next four
    temperature: Floats
    marginal: Floats
    smoothed: Floats
    active: Offsets  # how many products were still undecided
    vector: Floats  # the dual state's own
    saved: Matrix  # states before branching: the root's last, and before it a ring of the deepest
    saved_depth: Offsets
    gain: Matrix  # pseudo-costs by decision and label: the sum of the gains, each per unit of marginal moved
    trials: Matrix  # and their number; the last label stands for all


@kernel
def explore(core: Core, dense: Dense | None, tree: Tree, cutoff: float, rounds: int) -> bool:
    """Work so many rounds. Returns whether it stopped early, at beliefs that look like a solution."""
    counters, gauges, nodes = tree.counters, tree.gauges, core.nodes
    cutoff = min(cutoff, gauges[CEILING])
    for _ in range(rounds):
        if counters[ROUND] == CLOSED and not _backtrack(core, tree, cutoff):
            break
        temperature = gauges[TEMPERATURE]
        bound, smoothed = _round(core, dense, tree)
        if counters[ROUND] == 0 and counters[DEPTH]:
            _learn(tree, smoothed, cutoff)
        if bound > cutoff:
            counters[ROUND] = CLOSED
            continue
        for label, reduced in enumerate(core.reduced):
            if reduced > cutoff - bound:
                nodes.cost[label] = np.inf
        if _worth_another_round(tree, bound, smoothed, cutoff, core.scale):
            continue
        counters[ROUND] = CLOSED
        label, marginal = _choose(nodes, tree, temperature)
        if label != NONE:
            _branch(nodes, tree, label, marginal, smoothed)
        if max(marginal, 1 - marginal) > SURE:
            return True
    return False


@helper
def _round(core: Core, dense: Dense | None, tree: Tree) -> tuple[float, float]:
    """Propagate and sweep. Returns the bound, less its margin for rounding, and the smoothed bound."""
    if not _propagate(core):
        return np.inf, np.inf
    for repeat in range(SWEEPS):
        active = core.active[: tree.counters[ACTIVE]]
        sweep(core, dense, tree.gauges[TEMPERATURE], MPLP, active)
        if repeat == 0 and tree.counters[ROUND] == 0:
            tree.counters[ACTIVE] = products.undecided(core.products, core.nodes, active)
    return evaluate(core, dense, tree.gauges[TEMPERATURE])


@helper
def _propagate(core: Core) -> bool:
    """Returns whether every variable still has a label."""
    nodes, killed = core.nodes, 1
    while killed:
        killed = cliques.propagate(core.cliques, nodes) + choices.propagate(core.choices, nodes)
        killed += rows.propagate(core.rows, nodes)
    for variable in range(len(nodes.start) - 1):  # noqa: SIM110
        if lowest(costs_of(nodes, variable)) == np.inf:
            return False
    return True


@inline
def _worth_another_round(tree: Tree, bound: float, smoothed: float, cutoff: float, scale: float) -> bool:
    """Steer the temperature so that smoothing hides a set part of the gap, and extrapolate the bound."""
    gauges = tree.gauges
    gain = bound - gauges[LAST_BOUND] if tree.counters[ROUND] else np.inf
    gauges[LAST_BOUND], gauges[BOUND] = bound, max(bound, gauges[BOUND])
    gap, blur = cutoff - bound, bound - smoothed
    ratio = BLUR * gap / blur if blur > 0 else 1.0
    if not 0.7 < ratio < 2:  # small changes are not worth the loss of momentum
        gauges[TEMPERATURE] = min(
            max(gauges[TEMPERATURE] * min(max(ratio, 0.5), 2.0), 1e-12 * scale), HOT * scale
        )
    tree.counters[ROUND] += 1
    return tree.counters[ROUND] < MOST_ROUNDS and HOPE * gain > gap


@helper
def _learn(tree: Tree, smoothed: float, cutoff: float) -> None:
    """Record what the last decision gained in one round, over the root of the gap: gains shrink with it."""
    level = tree.counters[DEPTH] - 1
    taken, gap = int(tree.taken[level]), cutoff - tree.smoothed[level]
    moved = max(1 - tree.marginal[level] if taken else tree.marginal[level], 1 - SURE)
    gain = min(max(smoothed - tree.smoothed[level], 0.0), gap) / moved / math.sqrt(gap) if gap > 0 else 0.0
    for label, memory in (np.int64(tree.label[level]), MEMORY), (-1, 1.0):
        tree.gain[taken, label] = memory * tree.gain[taken, label] + gain
        tree.trials[taken, label] = memory * tree.trials[taken, label] + 1


@helper
def _choose(nodes: Nodes, tree: Tree, temperature: float) -> tuple[int, float]:
    """The label whose two branches promise the greatest product of gains, and its marginal."""
    best, chosen, chosen_marginal = -1.0, NONE, 1.0
    for variable in range(tree.counters[VARIABLES]):
        belief = costs_of(nodes, variable)
        least, mass, live, top = lowest(belief), 0.0, 0, 0
        for place, cost in enumerate(belief):
            mass, live = mass + decay((cost - least) / temperature), live + (cost < np.inf)
            top = place if cost == least else top
        if live < 2:
            continue
        marginal = 1 / mass
        if len(belief) == 2 and top == 0:  # a binary always keeps its record under its second label
            top, marginal = 1, 1 - marginal
        label = nodes.start[variable] + top
        score = marginal * (1 - marginal) + 1e-12
        for taken in range(2):
            usual = (tree.gain[taken, -1] + 1e-100) / (tree.trials[taken, -1] + 1)
            score *= (tree.gain[taken, label] / usual + 0.5) / (tree.trials[taken, label] + 0.5)
        if score > best:
            best, chosen, chosen_marginal = score, label, marginal
    return chosen, chosen_marginal


@helper
def _branch(nodes: Nodes, tree: Tree, label: int, marginal: float, smoothed: float) -> None:
    level = tree.counters[DEPTH]
    tree.label[level], tree.taken[level], tree.pending[level] = label, marginal > 0.5, True
    tree.bound[level], tree.temperature[level] = tree.gauges[BOUND], tree.gauges[TEMPERATURE]
    tree.marginal[level], tree.smoothed[level], tree.active[level] = marginal, smoothed, tree.counters[ACTIVE]
    slot = level % (len(tree.saved) - 1) if level else len(tree.saved) - 1
    copy(tree.saved[slot], tree.vector)
    tree.saved_depth[slot] = level
    _decide(nodes, label, tree.taken[level])
    tree.counters[DEPTH], tree.counters[ROUND] = level + 1, 0


@helper
def _backtrack(core: Core, tree: Tree, cutoff: float) -> bool:
    """Go to the deepest decision whose opposite is still worth trying. Returns whether there is one."""
    level = tree.counters[DEPTH] - 1
    while level >= 0 and not (tree.pending[level] and tree.bound[level] <= cutoff):
        level -= 1
    tree.counters[DEPTH] = level + 1
    if level < 0:
        return False
    tree.taken[level], tree.pending[level] = not tree.taken[level], False
    slot = level % (len(tree.saved) - 1)
    kept = level > 0 and tree.saved_depth[slot] == level  # otherwise, start from the root's state
    copy(tree.vector, tree.saved[slot if kept else -1])
    for replayed in range(level if kept else 0, level + 1):
        _decide(core.nodes, tree.label[replayed], tree.taken[replayed])
    tree.gauges[BOUND], tree.gauges[TEMPERATURE] = tree.bound[level], tree.temperature[level]
    tree.counters[ROUND], tree.counters[ACTIVE] = 0, tree.active[level] if kept else len(core.active)
    return True


@inline
def _decide(nodes: Nodes, label: int, taken: bool) -> None:
    variable = nodes.owner[label]
    for other in range(nodes.start[variable], nodes.start[variable + 1]):
        if (other == label) != taken:
            nodes.cost[other] = np.inf
