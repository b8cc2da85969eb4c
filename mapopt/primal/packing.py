"""The walker for weighted independent sets: graphs whose only factors are cliques.

Its one move pushes a vertex into the set and evicts that vertex's neighbours, so the set is always
independent. Adding, swapping and trading one vertex for two are all made of pushes. Sweeps accept
pushes by Metropolis's rule. In some episodes a vertex pays a toll for having been in the set often,
which finds sets hidden among unpromising vertices (Pullan and Hoos's dynamic local search).
"""

import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Offsets, ints, lengths
from mapopt.factors.cliques import Cliques
from mapopt.factors.graph import Graph
from mapopt.jit import inline, kernel
from mapopt.primal.elite import Elite
from mapopt.primal.layout import Members, members
from mapopt.primal.trail import FROZEN, TRAIL_FIELDS, Record, Trail, assign, heated, keep_as_best
from mapopt.primal.walker import Schedule, Walker

MOST_ARCS = 40_000_000  # larger cliques are not written out as edges
NEGLIGIBLE = 1e-9  # of a typical weight: less may be rounding error
HUGE_RATIO = 1e7  # no weight counts as more than this many typical ones
PLATEAU_SWEEPS = 4  # of a polish: swaps that cost nothing make room for more vertices
SMALL = 5000  # vertices, up to which a steady temperature does better than cooling

HEAT = 0.08, 0.25
COOL = 0.06
TOLL = 0.5, 2.0
REST = 1.0, 4.0
TOLLED = 0.4

SCALARS = np.dtype(
    [
        *TRAIL_FIELDS,
        ("rounds", "i8"),  # sweeps left to go
        ("cursor", "i8"),
        ("moved", "i8"),  # in this sweep
        ("step", "i8"),
        ("rest", "i8"),  # sweeps for which an evicted vertex stays out
        ("temperature", "f8"),
        ("cooling", "f8"),
    ]
)


class Conflicts(NamedTuple):
    """Vertex ``v`` stands for ``label[v]``, which saves ``weight[v]`` typical weights against its twin."""

    label: Ints
    weight: Floats
    start: Offsets
    neighbour: Ints


class Packing(NamedTuple):
    """An independent set, as ones and zeros in its trail."""

    trail: Trail
    loss: Floats  # of pushing each vertex, with its toll; BARRED more for a vertex of the set
    rested: Offsets  # the sweep from which each vertex may come back
    visits: Floats
    scalars: Array


def suits(graph: Graph) -> bool:
    """Whether the graph is a weighted independent set: no variable has both its labels in cliques."""
    if graph.kinds != {"cliques"}:
        return False
    count, listed = lengths(graph.cliques.start), np.zeros(len(graph.nodes.cost), np.bool_)
    listed[graph.cliques.label] = True
    twin = graph.nodes.twin[listed]
    forced = (graph.nodes.cost[twin] == np.inf).any()
    return not (forced or listed[twin].any()) and count @ (count - 1) <= MOST_ARCS


@kernel
def _list_neighbours(cliques: Cliques, holders: Members, seen: Ints, conflicts: Conflicts) -> None:
    count = 0
    for vertex in range(len(seen)):
        seen[vertex] = vertex
        for index in range(holders.start[vertex], holders.start[vertex + 1]):
            clique = holders.factor[index]
            for position in range(cliques.start[clique], cliques.start[clique + 1]):
                other = cliques.label[position]
                if seen[other] != vertex:
                    seen[other], conflicts.neighbour[count] = vertex, other
                    count += 1
        conflicts.start[vertex + 1] = count


def _conflicts(graph: Graph) -> Conflicts:
    nodes, (start, member) = graph.nodes, graph.cliques
    listed = np.zeros(len(nodes.cost), np.bool_)
    listed[member] = True
    label = ints(np.flatnonzero(listed))
    weight = nodes.cost[nodes.twin[label]] - nodes.cost[label]
    useful = np.sort(weight[weight > 0][:: 1 + len(weight) // 1024])
    weight = weight / (useful[len(useful) // 2] if len(useful) else 1.0)
    weight = np.where(weight > 0, weight.clip(max=HUGE_RATIO) + np.log(weight.clip(min=HUGE_RATIO) / HUGE_RATIO), -HUGE_RATIO)
    cliques, count = Cliques(start, ints(listed.cumsum() - 1)[member]), lengths(start)
    conflicts = Conflicts(label, weight, np.zeros(len(label) + 1, np.int64), np.empty(count @ (count - 1), np.int32))
    _list_neighbours(cliques, members(*cliques, len(label)), np.full(len(label), -1, np.int32), conflicts)
    return conflicts


@inline
def _flip(conflicts: Conflicts, packing: Packing, now: Record, vertex: int, inside: int) -> None:
    change = conflicts.weight[vertex] * (2 * inside - 1)
    first, end = conflicts.start[vertex], conflicts.start[vertex + 1]
    for index in range(np.uint64(first), np.uint64(end)):
        packing.loss[np.uint32(conflicts.neighbour[index])] += change
    assign(packing.trail, now, vertex, inside)
    now.cost -= change
    now.work += 15 + end - first


@inline
def _push(conflicts: Conflicts, packing: Packing, now: Record, vertex: int) -> None:
    for index in range(np.uint64(conflicts.start[vertex]), np.uint64(conflicts.start[vertex + 1])):
        other = conflicts.neighbour[index]
        if packing.trail.current[np.uint32(other)]:
            _flip(conflicts, packing, now, other, 0)
            packing.rested[other] = now.step + now.rest
    _flip(conflicts, packing, now, vertex, 1)
    packing.visits[vertex] += 1


@kernel
def _sweep(conflicts: Conflicts, packing: Packing, order: Ints, until: int) -> None:
    """Go on with the sweeps over the vertices of ``order`` until they end or the work reaches ``until``."""
    now, loss, inside = packing.scalars[0], packing.loss, packing.trail.current
    while now.rounds > 0:
        temperature = now.temperature
        reach = FROZEN * temperature - NEGLIGIBLE
        for index in range(np.uint64(now.cursor), np.uint64(len(order))):
            vertex = np.uint32(order[index])
            if (loss[vertex] < reach) & (inside[vertex] == 0):
                if now.work >= until:
                    now.cursor = index
                    return
                now.work += 10
                if packing.rested[vertex] <= now.step and heated(now, loss[vertex], temperature) < 0:
                    _push(conflicts, packing, now, order[index])
                    now.moved += 1
                    if now.cost < now.best - NEGLIGIBLE:
                        keep_as_best(packing.trail, now)
        now.rounds = now.rounds - 1 if now.moved or temperature else 0
        now.cursor = now.moved = 0
        now.step += 1
        now.temperature *= now.cooling
        now.work += len(order)
        if now.work >= until:
            return


class PackingWalker(Walker):
    def __init__(self, graph: Graph, rng: np.random.Generator, conflicts: Conflicts | None = None) -> None:
        super().__init__(rng, SCALARS)
        self._graph, self._conflicts = graph, conflicts or _conflicts(graph)
        weight, count = self._conflicts.weight, len(self._conflicts.label)
        self._order = self._vertices = ints(np.flatnonzero(weight > 0))
        self._packing = Packing(Trail.at(np.zeros(count, np.int32)), -weight, np.zeros(count, np.int64), np.ones(count), self.scalars)
        self._empty = graph.nodes.cheapest()
        self._variable = graph.nodes.owner[self._conflicts.label]
        self._empty[self._variable] = graph.nodes.twin[self._conflicts.label]
        self._episodes = 0

    def twin(self) -> "PackingWalker":
        return PackingWalker(self._graph, self.rng, self._conflicts)

    def best(self) -> Ints | None:
        labels, inside = self._empty.copy(), self._packing.trail.best > 0
        labels[self._variable[inside]] = self._conflicts.label[inside]
        return labels

    def polish(self, labels: Ints) -> Schedule:
        yield from self._place(labels)
        yield from self._sweeps(self._by_promise(), 1)
        yield from self._sweeps(self._vertices, PLATEAU_SWEEPS, temperature=1e-3, rest=2)
        yield from self._descend()

    def explore(self, elite: Elite) -> Schedule:
        self._episodes += 1
        if self._episodes == 1:
            yield from self.polish(elite.solutions[0] if elite.solutions else self._empty)
            return
        packing, count = self._packing, len(self._vertices)
        heat = self._between(*HEAT)
        sweeps = int(min(20 + self.work / (10 * count + 1) * self.rng.random() / 2, 20000 if count <= SMALL else 1e9))
        yield from self._place(elite.pick(self.rng))
        self.now["best"] = math.inf
        if count <= SMALL and self.rng.random() < TOLLED:
            toll = self._between(*TOLL) * heat * np.log(packing.visits / packing.visits[self._vertices].mean()).clip(min=0)
            packing.loss[:] += toll
        cooling = (COOL / heat) ** (1 / sweeps) if count > SMALL else 1.0
        yield from self._sweeps(self._vertices, sweeps, temperature=heat, cooling=cooling, rest=int(self._between(*REST)))
        yield from self._descend()

    def _by_promise(self) -> Ints:
        """The vertices in the order of the dual's beliefs, or of weight for each vertex blocked."""
        label, weight, start, _ = self._conflicts
        if self.belief is None:
            doubt = (1 + lengths(start)) / weight
        else:
            belief = np.nan_to_num(self.belief, posinf=1e300)
            doubt = belief[label] - belief[self._graph.nodes.twin[label]]
        self.charge(30 * len(label))
        return self._vertices[doubt[self._vertices].argsort()]

    def _descend(self) -> Schedule:
        yield from self._place(self.best())
        yield from self._sweeps(self._vertices, 1 << 60)

    def _place(self, labels: Ints) -> Schedule:
        """Start anew from the vertices among these labels, but for those that others evict."""
        trail, loss, *_ = self._packing
        label, weight, *_ = self._conflicts
        trail.current[:], trail.best[:], trail.listed[:], loss[:] = 0, 0, False, -weight
        self.now["cost"], self.now["best"], self.now["changes"] = 0.0, 0.0, 0
        self.charge(10 * len(label))
        self.until, until = 1 << 62, self.until
        yield from self._sweeps(ints(np.flatnonzero((labels[self._variable] == label) & (weight > 0))), 1)
        self.until = until

    def _sweeps(self, order: Ints, rounds: int, **settings: float) -> Schedule:
        self._order = order
        self.now["step"] += 100
        defaults = {"cursor": 0, "moved": 0, "temperature": 0.0, "cooling": 1.0, "rest": 0}
        return self._run(rounds=rounds, **defaults | settings)

    def _call(self, until: int) -> None:
        _sweep(self._conflicts, self._packing, self._order, until)
