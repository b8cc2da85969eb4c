"""Shrink a graph by the reductions of weighted independent set.

Cheap rules run before dear ones, on the nodes near the last change. Once none applies, structions that
enlarge the graph are tried, and each is kept only if the rules then more than make up for it.
"""

from collections.abc import Callable

import numpy as np

from mapopt.arrays import Ints, ints
from mapopt.factors.cliques import Cliques
from mapopt.factors.graph import Graph, Reduction
from mapopt.factors.nodes import NONE, Nodes
from mapopt.factors.restriction import restrict
from mapopt.jit import inline, kernel
from mapopt.search.conflicts.packing import FREE, PINNED, Packing
from mapopt.search.conflicts.rules import drop_unconfined, merge_twin, transfer_simplicial
from mapopt.search.conflicts.struction import Sets, apply_struction
from mapopt.search.conflicts.workspace import (
    HUB_DEGREE,
    STAGES,
    Workspace,
    begin_trial,
    crowded,
    dequeue,
    end_trial,
    enqueue,
    gather,
    remove,
    replay,
)

SLICE_WORK = 100_000  # steps between returns to Python
WORK_PER_ENTRY = 60  # steps allowed for each node and edge end, which keeps the time linear
BASE_WORK = 50_000_000  # and those allowed on any graph
ROUND_GAIN = 0.01  # a round must remove this share of the nodes to earn another
EXTRA_EDGES = 20  # what a struction may add for good
TRIAL_NODES = (2, 8, 24)  # what a struction may add on trial, in successive rounds
TRIAL_EDGES = 60  # for each of those nodes
PATIENCE = 300_000  # steps allowed for the trials of one size
PATIENCE_PER_NODE = 4_000  # and for each node that they remove

_SIMPLICIAL, _FOLD, _UNCONFINED, _STRUCTION, _TRIAL = range(STAGES)


def reduce_conflicts(
    graph: Graph, stopped: Callable[[], bool] = lambda: False, effort: float = 1.0
) -> Reduction | None:
    """A smaller graph that keeps an optimum, or None if no rule applies.

    ``stopped`` can cut the work short, and ``effort`` scales the limits on it.
    """
    if not graph.cliques or graph.links or graph.constant == np.inf:
        return None
    packing = Packing.of(graph)
    if (packing.role == PINNED).all():
        return None
    space = _shrink(Workspace.of(packing), effort, stopped)
    return None if space.nodes["alive"][: len(packing.label)].all() else _rebuild(graph, packing, space)


def _shrink(space: Workspace, effort: float, stopped: Callable[[], bool]) -> Workspace:
    sets, tally = Sets.empty(), space.tally[0]
    budget = effort * (BASE_WORK + WORK_PER_ENTRY * (tally["nodes"] + tally["pool"]))
    for extra_nodes in 0, *TRIAL_NODES:
        patience = tally["work"] + effort * (PATIENCE + PATIENCE_PER_NODE * tally["alive"])
        while before := tally["alive"]:
            _enqueue_all(space, _TRIAL if extra_nodes else _SIMPLICIAL)
            while not _work_off(space, sets, extra_nodes, tally["work"] + SLICE_WORK):
                space = space.with_room()
                tired = extra_nodes and tally["work"] > patience - effort * PATIENCE_PER_NODE * tally["alive"]
                if tired or tally["work"] > budget or stopped():
                    _abandon_trial(space)
                    return space
            if before - tally["alive"] <= ROUND_GAIN * before:
                break
    return space


@kernel
def _enqueue_all(space: Workspace, stage: int) -> None:
    for node in range(space.tally[0].nodes):
        if space.nodes[node].alive:
            enqueue(space, stage, node)


@kernel
def _abandon_trial(space: Workspace) -> None:
    end_trial(space, not space.tally[0].trying)


@kernel
def _work_off(space: Workspace, sets: Sets, extra_nodes: int, pause: int) -> bool:
    """Examine nodes from the first worklist that has any. Returns whether all are empty."""
    tally, before = space.tally[0], space.tally[1]
    while tally.work < pause and not crowded(space):
        stage = 0
        while stage < STAGES and space.ends[stage, 0] == NONE:
            stage += 1
        if stage >= _TRIAL and tally.trying:
            keep = tally.alive < before.alive
            end_trial(space, keep)
            for node in range(before.nodes, tally.nodes):
                enqueue(space, _TRIAL, node)
        if stage == STAGES:
            return True
        node = dequeue(space, stage)
        tally.work += 4
        if space.nodes[node].alive and space.nodes[node].role != PINNED:
            applied = _examine(space, sets, stage, node, extra_nodes)
            if not applied and stage < _STRUCTION:
                enqueue(space, stage + 1, node)
    return False


@inline
def _examine(space: Workspace, sets: Sets, stage: int, node: int, extra_nodes: int) -> bool:
    """Try the rules of one stage on a node. Returns whether it was removed."""
    record = space.nodes[node]
    if record.weight <= 0:
        remove(space, node)
        return True
    local = record.role == FREE and record.degree <= (2 if stage == _FOLD else HUB_DEGREE)
    if not local and stage != _UNCONFINED:
        return False
    gather(space, node)
    if stage == _SIMPLICIAL:
        return transfer_simplicial(space, node)
    if stage == _UNCONFINED:
        return (local and merge_twin(space, node)) or drop_unconfined(space, node)
    nodes, edges = -1, EXTRA_EDGES
    if stage == _TRIAL:
        nodes, edges = extra_nodes, extra_nodes * TRIAL_EDGES
        begin_trial(space)
    return apply_struction(space, sets, node, nodes, edges)


def _rebuild(graph: Graph, packing: Packing, space: Workspace) -> Reduction:
    """Give each new node a variable, set the new weights, and restrict away the nodes that are gone."""
    tally, label, count = space.tally[0], packing.label, len(packing.label)
    records, old = space.nodes[: tally["nodes"]], graph.nodes
    kept, taken, log = records["alive"].copy(), records["taken"].copy(), space.log[: tally["log"]].copy()
    new = count + np.flatnonzero(kept[count:])
    node_label = np.append(label, np.zeros(len(kept) - count, np.int32))
    node_label[new] = len(old.cost) + 1 + 2 * np.arange(len(new))

    cost = np.append(old.cost, np.zeros(2 * len(new)))
    cost[node_label[new]] = -records["weight"][new]
    cost[label] += packing.weight - records["weight"][:count]
    ends = node_label[space.new_edges(count)]
    start = np.append(graph.cliques.start, len(graph.cliques.label) + np.arange(2, len(ends) + 1, 2))
    extended = graph._replace(
        nodes=Nodes.build(np.append(old.start, node_label[new] + 1), cost),
        constant=graph.constant - float(tally["gain"]),
        cliques=Cliques(start, np.append(graph.cliques.label, ends)),
    )
    gone, alive = label[~kept[:count]], np.ones(len(cost), np.bool_)
    alive[gone] = False
    restriction, nodes = restrict(extended, alive), extended.nodes

    def expand(labels: Ints) -> Ints:
        labels, inside = restriction.expand(labels), taken.copy()
        inside[kept] = nodes.chosen(labels)[node_label[kept]]
        replay(log, inside)
        chosen = gone[inside[:count][~kept[:count]]]
        labels[old.owner[chosen]] = chosen
        return ints(labels[: len(old.start) - 1])

    return Reduction(restriction.graph, expand)
