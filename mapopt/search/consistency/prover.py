"""Depth-first search over a network. It branches where failures have been, and halves large domains.

The variable is the last one to fail, or else the one with the most failures for each live label
(Boussemart et al. 2004). The search can also be confined to a neighbourhood of a solution.
"""

from __future__ import annotations

import copy
import math
from typing import NamedTuple

import numpy as np

from mapopt import bits
from mapopt.arrays import Floats, Ints, Mask, Offsets, ints, lengths, reduce_lists, spans
from mapopt.factors.graph import Graph
from mapopt.factors.nodes import NONE
from mapopt.jit import helper, inline, kernel
from mapopt.search.consistency.network import BITS, FLOOR, FORBIDDEN, Network, encode
from mapopt.search.consistency.propagation import (
    CULPRIT,
    EPOCH,
    LIMIT,
    TRAIL,
    WORK,
    State,
    live_of,
    propagate,
    settle,
    shortfall,
    size_of,
    undo,
    write,
)

SET_UP = 500_000, 5, 30  # work: fixed, for each entry of the graph, and for each of its links' tables
MAX_SIZE = 3_000_000  # entries; larger graphs are left to the dual, whose sweeps use vector instructions
MAX_CLIQUE = 16  # labels, since every two of them get a table
DEPTH, FAILED, LAST_FAILED = range(3)  # the registers; FAILED says that the present node is done with
HALVE_ABOVE = 10  # live labels
NANOSECONDS = 2.0  # for a unit of counted work


class Stack(NamedTuple):
    """Level ``d`` keeps only the label positions ``low[d]`` to ``high[d]``, and then only the others."""

    registers: Offsets
    variable: Offsets
    low: Offsets
    high: Offsets
    mark: Offsets  # the trail's length before the decision
    floor: Offsets
    pending: Mask
    failures: Floats  # by variable, counted from its degree


class ConsistencySearch:
    """A prover. ``work`` counts its nanoseconds."""

    def __init__(self, graph: Graph) -> None:
        self._first_label, self._encoding = graph.nodes.start[:-1], encode(graph)
        network, cells = self.network, _ = self._encoding[:2]
        sizes, count = lengths(network.start), len(network.start) - 1
        self._cell_of_label = spans(network.start[self._encoding.rank], graph.nodes.sizes)
        live = np.zeros(network.start[-1], np.uint32)
        live[network.start[0] :] = spans(0 * sizes, sizes)
        self.state = State(
            cell=cells.copy(),
            written=np.full(len(cells), NONE),
            trail=np.empty(8 * len(cells), np.int64),
            live=live,
            support=np.zeros(2 * len(cells), np.uint32),
            favourite=np.zeros(count, np.uint32),
            queue=np.tile(bits.pack(np.ones(count, np.bool_)), (3, 1)),
            counters=np.array([1 << (BITS + 2), 0, 0, NONE, 0]),
            gain=np.zeros(sizes.max(), np.int64),
        )
        levels = [np.zeros(sizes.sum() + 1, kind) for kind in [np.int64] * 5 + [np.bool_]]
        self.stack = Stack(np.array([0, False, NONE]), *levels, 1.0 + lengths(network.star))  # type: ignore[call-arg]

    @property
    def work(self) -> float:
        return NANOSECONDS * int(self.state.counters[WORK])

    def advance(self, cutoff: float, work: int) -> Ints | None:
        counters, encoding = self.state.counters, self._encoding
        limit = min(max((cutoff - encoding.constant) / encoding.unit, -1), 1 << (BITS + 2))
        counters[LIMIT], until = math.floor(limit), counters[WORK] + 1 + int(work / NANOSECONDS)
        while counters[WORK] < until and not self._done:
            if counters[TRAIL] + 4 * len(self.state.cell) > len(self.state.trail):
                self.state = self.state._replace(trail=np.resize(self.state.trail, 2 * len(self.state.trail)))
            if _explore(self.network, self.state, self.stack, until):
                return ints(self._first_label + self.state.live[self.network.start[encoding.rank]])
        return None

    @property
    def _done(self) -> bool:
        depth, failed, _ = self.stack.registers
        return bool(failed and not self.stack.pending[:depth].any())

    @property
    def bound(self) -> float:
        stack, (depth, failed, _) = self.stack, self.stack.registers
        here = FORBIDDEN if failed else self.state.cell[FLOOR]
        floor = int(stack.floor[:depth].min(where=stack.pending[:depth], initial=here))
        return math.inf if floor == FORBIDDEN else self._encoding.constant + self._encoding.unit * floor

    @property
    def left(self) -> float:
        """The part of the tree that is still open, if the two branches of each node were equal."""
        depth, failed, _ = self.stack.registers.tolist()
        return float(
            0.5**depth * (not failed) + (0.5 ** (1 + np.flatnonzero(self.stack.pending[:depth]))).sum()
        )

    def split(self) -> ConsistencySearch | None:
        """Hand over the untried branch nearest the root."""
        depth, failed, _ = self.stack.registers
        if self.stack.pending[:depth].sum() + (not failed) < 2:
            return None
        level, twin = int(self.stack.pending[:depth].argmax()), copy.copy(self)
        twin.state, twin.stack = copy.deepcopy((self.state, self.stack))
        twin.state.queue[:], twin.stack.registers[:] = 0, (level + 1, True, NONE)
        self.stack.pending[level] = False
        return twin

    def confine(self, alive: Mask, labels: Ints) -> None:
        """Start again with only these labels alive, and favour those of a solution."""
        state, stack, encoding = self.state, self.stack, self._encoding
        state.cell[:], stack.registers[:] = encoding.cells, (0, False, NONE)
        state.queue[:] = bits.pack(np.ones(len(state.favourite), np.bool_))
        state.counters[TRAIL] = 0
        state.counters[EPOCH] += 1
        state.favourite[encoding.rank] = labels - self._first_label
        state.cell[self._cell_of_label[~alive]] = FORBIDDEN


def setting_up(graph: Graph) -> float:
    """The work of making a search for this graph; infinite where the graph does not suit one."""
    if not (graph.kinds <= {"pairs", "tables", "products", "cliques"} and graph.dense_factors()):
        return math.inf
    parts = reduce_lists(np.add, graph.nodes.sizes[graph.tables.scope], graph.tables.start, 0)
    linked = int(parts @ graph.table_sizes(graph.tables))
    if graph.size + linked > MAX_SIZE or lengths(graph.cliques.start).max(initial=0) > MAX_CLIQUE:
        return math.inf
    return SET_UP[0] + SET_UP[1] * graph.size + SET_UP[2] * linked


@kernel
def _explore(network: Network, state: State, stack: Stack, until: int) -> bool:
    """Search until that much work is done or the trail is nearly full. Returns whether it has a solution."""
    registers, counters = stack.registers, state.counters
    while counters[WORK] < until and counters[TRAIL] + 4 * len(state.cell) <= len(state.trail):
        if registers[FAILED] and not _backtrack(network, state, stack):
            break
        counters[CULPRIT] = NONE
        if not propagate(network, state):
            _blame(network, stack, counters[CULPRIT])
            continue
        variable = _choose(state, stack)
        if variable == NONE:
            registers[FAILED], registers[LAST_FAILED] = True, NONE
            return True
        _branch(network, state, stack, variable)
    return False


@inline
def _blame(network: Network, stack: Stack, end: int) -> None:
    registers = stack.registers
    if registers[DEPTH] and stack.pending[registers[DEPTH] - 1]:
        registers[LAST_FAILED] = stack.variable[registers[DEPTH] - 1]
    registers[FAILED] = True
    if end != NONE:
        stack.failures[network.other[end]] += 1
        stack.failures[network.other[network.mirror[end]]] += 1


@inline
def _choose(state: State, stack: Stack) -> int:
    chosen, best = stack.registers[LAST_FAILED], 0.0
    if chosen != NONE and size_of(state, chosen):
        return chosen
    chosen = stack.registers[LAST_FAILED] = NONE
    for variable, failures in enumerate(stack.failures):
        size = size_of(state, variable)
        if size and failures > best * size:
            chosen, best = variable, failures / size
    state.counters[WORK] += len(stack.failures)
    return chosen


@inline
def _branch(network: Network, state: State, stack: Stack, variable: int) -> None:
    """First try the favourite label, or in a large domain the half that has it."""
    live, level = live_of(network, state, variable), stack.registers[DEPTH]
    shortfall(network, state, variable)
    low = high = favourite = np.int64(state.favourite[variable])
    if len(live) > HALVE_ABOVE:
        for label in live:
            low, high = min(low, np.int64(label)), max(high, np.int64(label))
        middle = (low + high) // 2
        low, high = (low, middle) if favourite <= middle else (middle + 1, high)
    stack.variable[level], stack.low[level], stack.high[level] = variable, low, high
    stack.mark[level], stack.floor[level], stack.pending[level] = (
        state.counters[TRAIL],
        state.cell[FLOOR],
        True,
    )
    stack.registers[DEPTH] = level + 1
    _decide(network, state, stack, level)


@inline
def _backtrack(network: Network, state: State, stack: Stack) -> bool:
    """Go to the deepest decision whose opposite is still worth trying. Returns whether there is one."""
    level = stack.registers[DEPTH] - 1
    while level >= 0 and not (stack.pending[level] and stack.floor[level] <= state.counters[LIMIT]):
        level -= 1
    stack.registers[DEPTH] = level + 1
    if level >= 0:
        stack.pending[level] = stack.registers[FAILED] = False
        _decide(network, state, stack, level)
    return level >= 0


@helper
def _decide(network: Network, state: State, stack: Stack, level: int) -> None:
    variable = stack.variable[level]
    undo(state, stack.mark[level])
    for label in live_of(network, state, variable):
        if (stack.low[level] <= label <= stack.high[level]) != stack.pending[level]:
            write(state, network.start[variable] + label, FORBIDDEN)
    settle(network, state, variable)
