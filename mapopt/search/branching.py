"""The compiled loop of branch and bound on the dual state: depth first, resumable, in bounded memory.

A node is a list of decisions. It starts from its parent's dual, and is worked in rounds of smoothed
sweeps at a temperature tied to its gap, each followed by label fixing from the reduced costs. It is
dropped when its bound passes the cutoff, and branched on when more sweeps would not get it there.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Matrix, Offsets
from mapopt.dual.kernels import HOT, STREAK, Core, Dense, ascend, evaluate
from mapopt.dual.updates import MPLP
from mapopt.factors import choices, cliques, rows
from mapopt.factors.nodes import NONE, Nodes, costs_of, lowest
from mapopt.jit import helper, inline, kernel
from mapopt.lanes import decay

DEPTH, ROUND, VARIABLES = range(3)  # the counters; ROUND is CLOSED once the node is done with
BOUND, LAST_BOUND, TEMPERATURE, CEILING = range(4)  # the gauges, of the present node
CLOSED = -1

SWEEPS = 2  # in a round; the parent's dual is nearly right, and most nodes are settled in one or two rounds
MOST_ROUNDS = 20
BLUR = 0.45  # the part of a node's gap that smoothing may hide: less converges slowly, more prunes late
HOPE = 6  # go on while so many rounds like the last would close the gap
SURE = 0.95  # if the label to branch on is this likely or unlikely, the beliefs are nearly a solution


class Tree(NamedTuple):
    """The stack. Level ``d`` takes ``label[d]`` if ``taken[d]``, and otherwise rules it out."""

    counters: Offsets
    gauges: Floats
    label: Ints
    taken: Mask
    pending: Mask  # whether the opposite decision is still to be tried
    bound: Floats  # of the node that was branched on, as are the next two
    temperature: Floats
    marginal: Floats
    vector: Floats  # the dual state's own
    reach: Floats
    saved: Matrix  # states before branching: the root's last, and before it a ring of the deepest
    saved_depth: Offsets
    gain: Matrix  # pseudo-costs by decision and label: the sum of the gains, each per unit of marginal moved
    trials: Matrix  # and their number; the last label stands for all


@kernel
def explore(core: Core, dense: Dense | None, tree: Tree, cutoff: float, rounds: int) -> bool:
    """Work so many rounds. Returns whether it stopped early, at beliefs that look like a solution."""
    counters, gauges = tree.counters, tree.gauges
    cutoff = min(cutoff, gauges[CEILING])
    for _ in range(rounds):
        if counters[ROUND] == CLOSED and not _backtrack(core.nodes, tree, cutoff):
            break
        if not _propagate(core):
            _close(tree, cutoff)
            continue
        if counters[ROUND] == 0:
            core.momentum[STREAK] = 0
        temperature = gauges[TEMPERATURE]
        ascend(core, dense, temperature, MPLP, SWEEPS)
        bound, smoothed = evaluate(core, dense, temperature)
        for index, value in enumerate(core.dual):
            bound -= abs(value) * tree.reach[index]
        if bound > cutoff:
            _close(tree, cutoff)
            continue
        for label, reduced in enumerate(core.reduced):
            if reduced > cutoff - bound:
                core.nodes.cost[label] = np.inf
        if _worth_another_round(tree, bound, smoothed, cutoff, core.scale):
            continue
        _close(tree, gauges[BOUND])
        label, marginal = _choose(core.nodes, tree, temperature)
        if label != NONE:
            _branch(core.nodes, tree, label, marginal)
        if label == NONE or max(marginal, 1 - marginal) > SURE:
            return True
    return False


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
def _close(tree: Tree, bound: float) -> None:
    """End the node, and learn what its decision gained."""
    level = tree.counters[DEPTH] - 1
    tree.counters[ROUND] = CLOSED
    if level >= 0 and bound < tree.gauges[CEILING]:
        taken, marginal = int(tree.taken[level]), tree.marginal[level]
        gain = max(bound - tree.bound[level], 0.0) / max(1 - marginal if taken else marginal, 0.05)
        for label in tree.label[level], np.int32(-1):
            tree.gain[taken, label] += gain
            tree.trials[taken, label] += 1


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
def _branch(nodes: Nodes, tree: Tree, label: int, marginal: float) -> None:
    level = tree.counters[DEPTH]
    tree.label[level], tree.taken[level], tree.pending[level] = label, marginal > 0.5, True
    tree.bound[level], tree.temperature[level] = tree.gauges[BOUND], tree.gauges[TEMPERATURE]
    tree.marginal[level] = marginal
    slot = level % (len(tree.saved) - 1) if level else len(tree.saved) - 1
    _copy(tree.vector, tree.saved[slot])
    tree.saved_depth[slot] = level
    _decide(nodes, label, tree.taken[level])
    tree.counters[DEPTH], tree.counters[ROUND] = level + 1, 0


@helper
def _backtrack(nodes: Nodes, tree: Tree, cutoff: float) -> bool:
    """Go to the deepest decision whose opposite is still worth trying. Returns whether there is one."""
    level = tree.counters[DEPTH] - 1
    while level >= 0 and not (tree.pending[level] and tree.bound[level] <= cutoff):
        level -= 1
    tree.counters[DEPTH] = level + 1
    if level < 0:
        return False
    tree.taken[level], tree.pending[level] = not tree.taken[level], False
    slot = level % (len(tree.saved) - 1)
    kept = level > 0 and tree.saved_depth[slot] == level
    _copy(tree.saved[slot if kept else -1], tree.vector)
    for replayed in range(level if kept else 0, level + 1):
        _decide(nodes, tree.label[replayed], tree.taken[replayed])
    tree.gauges[BOUND], tree.gauges[TEMPERATURE] = tree.bound[level], tree.temperature[level]
    tree.counters[ROUND] = 0
    return True


@inline
def _decide(nodes: Nodes, label: int, taken: bool) -> None:
    variable = nodes.owner[label]
    for other in range(nodes.start[variable], nodes.start[variable + 1]):
        if (other == label) != taken:
            nodes.cost[other] = np.inf


@inline
def _copy(source: Floats, target: Floats) -> None:
    for index in range(len(source)):
        target[index] = source[index]
