"""Carry out a plan: ``message[y] = min over x of (cost[x] + sum over the bucket's tables of table[x, y])``.

A message is written in blocks, over which only its last few variables change. Most tables of a large
bucket are constant within a block, or the same in every block, and so cost nothing an entry.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Offsets, lengths
from mapopt.factors.nodes import Nodes
from mapopt.factors.pairs import PADDING
from mapopt.jit import helper, inline, kernel
from mapopt.model.storage import Factors
from mapopt.search.elimination.plan import Plan

BLOCK = 512  # entries; the sums of a block stay in the first-level cache
SCRATCH = 1 << 16  # for the offsets of all the tables of a bucket within a block
SLICE = 8_000_000  # joint labels between returns to Python
STEP_WORK = 100  # setting up a bucket takes as long as this many joint labels
CONSTANT, REPEATING, VARYING = range(3)  # how a table behaves from block to block


class _Bucket(NamedTuple):
    """Scratch space. A row of ``stride`` covers the message's variables, and last the eliminated one."""

    place: Offsets  # of each variable in the message's scope
    stride: Offsets
    kind: Offsets
    base: Offsets  # of each table's entries for the present block
    inner: Array  # each table's offsets within a block
    shared: Floats  # for each label, its cost plus the repeating tables
    total: Floats


class Buckets:
    """The messages and decisions of a plan, computed a slice at a time."""

    def __init__(self, nodes: Nodes, plan: Plan, values: Floats) -> None:
        self._nodes, self._plan = nodes, plan
        self._values = np.zeros(plan.memory + PADDING)
        self._values[: len(values)] = values
        self._decision = np.empty(plan.decision_start[-1], np.uint8)
        self._progress = np.zeros(2, np.int64)  # the step, and the entry of its message
        most, width = lengths(plan.member_start).max(initial=0), lengths(plan.start).max(initial=0)
        self._bucket = _Bucket(
            place=np.empty(len(nodes.start), np.int64),
            stride=np.empty((most, width + 1), np.int64),
            kind=np.empty(most, np.int64),
            base=np.empty(most, np.int64),
            inner=np.empty(max(most, SCRATCH), np.uint64),
            shared=np.empty(BLOCK * nodes.sizes[plan.order].max(initial=0)),
            total=np.empty(BLOCK),
        )

    def advance(self, work: int = SLICE) -> bool:
        """Go on for about this many joint labels. Returns whether all the steps are made."""
        work = int(min(max(work, 1), SLICE))
        _advance(self._nodes, self._plan, self._bucket, self._values, self._decision, self._progress, work)
        return bool(self._progress[0] == len(self._plan.order))

    def tables(self) -> Factors:
        """The given tables and the messages. Only those that no step has read are intact."""
        plan = self._plan
        return Factors(plan.start, plan.scope, plan.offset, self._values)

    def complete(self, labels: Ints) -> Ints:
        """Fill in the best labels of the eliminated variables, given those of the others."""
        _decode(self._nodes, self._plan, self._decision, labels)
        return labels


@inline
def _places(plan: Plan, step: int) -> slice:
    """Where the scope of a step's message lies."""
    message = len(plan.offset) - len(plan.order) + step
    return slice(plan.start[message], plan.start[message + 1])


@inline
def _size(nodes: Nodes, variable: int) -> int:
    return nodes.start[variable + 1] - nodes.start[variable]


@kernel
def _advance(
    nodes: Nodes, plan: Plan, bucket: _Bucket, values: Floats, decision: Array, progress: Offsets, work: int
) -> None:
    while work > 0 and progress[0] < len(plan.order):
        step, entry = progress[0], progress[1]
        members = plan.member[plan.member_start[step] : plan.member_start[step + 1]]
        scope, labels = plan.scope[_places(plan, step)], _size(nodes, plan.order[step])
        message = values[plan.offset[len(plan.offset) - len(plan.order) + step] :]
        decided = decision[plan.decision_start[step] : plan.decision_start[step + 1]]
        outer, block = _prepare(nodes, plan, bucket, values, step)
        while work > 0 and entry < len(decided):
            for slot, table in enumerate(members):
                bucket.base[slot] = plan.offset[table]
            rest = entry // block
            for place in range(outer - 1, -1, -1):
                rest, position = divmod(rest, _size(nodes, scope[place]))
                for slot in range(len(members)):
                    bucket.base[slot] += position * bucket.stride[slot, place]
            end = entry + block
            _minimise(bucket, values, len(members), labels, message[entry:end], decided[entry:end])
            entry, work = end, work - block * labels
        progress[0], progress[1] = (step + 1, 0) if entry == len(decided) else (step, entry)
        work -= STEP_WORK


@helper
def _prepare(nodes: Nodes, plan: Plan, bucket: _Bucket, values: Floats, step: int) -> tuple[int, int]:
    """Set up a step. Returns how many of the message's variables are fixed in a block, and its length."""
    variable, scope = plan.order[step], plan.scope[_places(plan, step)]
    members = plan.member[plan.member_start[step] : plan.member_start[step + 1]]
    outer, block, longest = len(scope), 1, min(BLOCK, len(bucket.inner) // max(1, len(members)))
    while outer > 0 and block * _size(nodes, scope[outer - 1]) <= longest:
        outer, block = outer - 1, block * _size(nodes, scope[outer - 1])
    bucket.place[variable] = -1
    for place, other in enumerate(scope):
        bucket.place[other] = place
    for label in range(_size(nodes, variable)):
        for entry in range(block):
            bucket.shared[label * block + entry] = nodes.cost[nodes.start[variable] + label]
    for slot, table in enumerate(members):
        stride, inner = bucket.stride[slot], bucket.inner[slot * block : (slot + 1) * block]
        for place in range(len(scope)):
            stride[place] = 0
        length, inside, outside = 1, False, False
        for other in plan.scope[plan.start[table] : plan.start[table + 1]][::-1]:
            place = bucket.place[other]
            stride[place], length = length, length * _size(nodes, other)
            inside, outside = inside or place >= outer, outside or 0 <= place < outer
        bucket.kind[slot] = REPEATING if not outside else VARYING if inside else CONSTANT
        inner[0], length = 0, 1
        for place in range(len(scope) - 1, outer - 1, -1):
            for entry in range(length, length * _size(nodes, scope[place])):
                inner[entry] = inner[entry - length] + np.uint64(stride[place])
            length *= _size(nodes, scope[place])
        for label in range(_size(nodes, variable) * (not outside)):
            _gather(bucket.shared[label * block :], values[plan.offset[table] + label * stride[-1] :], inner)
    return outer, block


@inline
def _gather(total: Floats, table: Floats, inner: Array) -> None:
    for entry in range(len(inner)):
        total[entry] += table[inner[entry]]


@helper
def _minimise(bucket: _Bucket, values: Floats, count: int, labels: int, least: Floats, best: Array) -> None:
    """Write one block of a message, and the label that attains each entry."""
    block, total = len(least), bucket.total
    for entry in range(block):
        least[entry], best[entry] = np.inf, 0
    for label in range(labels):
        constant, shared = 0.0, bucket.shared[label * block :]
        for slot in range(count):
            if bucket.kind[slot] == CONSTANT:
                constant += values[bucket.base[slot] + label * bucket.stride[slot, -1]]
        if constant == np.inf:
            continue
        for entry in range(block):
            total[entry] = shared[entry] + constant
        for slot in range(count):
            if bucket.kind[slot] == VARYING:
                table = values[bucket.base[slot] + label * bucket.stride[slot, -1] :]
                _gather(total, table, bucket.inner[slot * block : (slot + 1) * block])
        for entry in range(block):
            new, old, chosen = total[entry], least[entry], best[entry]
            least[entry] = new if new < old else old
            best[entry] = np.uint8(label) if new < old else chosen


@kernel
def _decode(nodes: Nodes, plan: Plan, decision: Array, labels: Ints) -> None:
    for step in range(len(plan.order) - 1, -1, -1):
        entry = 0
        for other in plan.scope[_places(plan, step)]:
            entry = entry * _size(nodes, other) + labels[other] - nodes.start[other]
        labels[plan.order[step]] = nodes.start[plan.order[step]] + decision[plan.decision_start[step] + entry]
