"""Sum-product on a plan's junction tree (Lauritzen and Spiegelhalter 1988), in costs, which are ``-log``.

Up: ``message[y] = -log sum over x of exp(-total[x, y])``, where ``total`` adds up a bucket.
Down: ``P(x, y) = P(y) exp(message[y] - total[x, y])``, whose sums are the marginals of ``x`` and the
``P`` of each message in the bucket. Every message is kept; a ``P`` lives where the plan puts its message.
"""

import math
from typing import NamedTuple

import numpy as np

from mapopt import lanes
from mapopt.arrays import Floats, Offsets, lengths
from mapopt.factors.nodes import Nodes
from mapopt.jit import helper, inline, kernel, unsigned
from mapopt.search.elimination.blocks import BLOCK, Bucket, add_up, locate, prepare, size_of
from mapopt.search.elimination.buckets import STEP_WORK
from mapopt.search.elimination.plan import Plan

SLICE = 2_000_000  # joint labels between returns to Python
UNDERFLOW = 700.0  # exp(-700) is still a normal number
_LOG_2 = 0.6931471803691238, 1.9082149292705877e-10  # in two parts; multiples of the first are exact
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves the biased exponent in the low bits
_SERIES = tuple(1 / math.factorial(degree) for degree in range(13, -1, -1))  # of exp on [-0.35, 0.35]
_ATANH = tuple(2 / power for power in range(19, 0, -2))  # the series of 2 atanh, on [-0.18, 0.18]
_ROOT_OF_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


class _Memory(NamedTuple):
    values: Floats  # the given tables, then every message
    chance: Floats  # the ``P`` of the messages
    chance_offset: Offsets  # by table
    marginal: Floats
    mass: Floats  # scratch, for a block
    progress: Offsets  # the steps made, up and then down, and the entry of the present message


def memory_needed(plan: Plan) -> int:
    """In bytes."""
    return 8 * (int(plan.decision_start[-1]) + plan.memory)


class Sums:
    """The marginals of a plan that eliminates every variable, computed a slice at a time."""

    def __init__(self, nodes: Nodes, plan: Plan, values: Floats) -> None:
        given = len(plan.offset) - len(plan.order)
        kept = len(values) + plan.decision_start[:-1]
        self._nodes, self._plan = nodes, plan._replace(offset=np.append(plan.offset[:given], kept))
        self._roots = kept[lengths(plan.start)[given:] == 0]
        self._bucket, self.marginals = Bucket.build(nodes, plan), np.zeros(len(nodes.cost))
        self._memory = _Memory(
            values=np.empty(len(values) + plan.decision_start[-1]),
            chance=np.empty(plan.memory - len(values)),
            chance_offset=plan.offset - len(values),
            marginal=self.marginals,
            mass=np.empty(BLOCK),
            progress=np.zeros(2, np.int64),
        )
        self._memory.values[: len(values)] = values

    def advance(self, work: int = SLICE) -> bool:
        """Go on for about this many joint labels. Returns whether both passes are done."""
        _advance(self._nodes, self._plan, self._bucket, self._memory, work)
        return bool(self._memory.progress[0] == 2 * len(self._plan.order))

    def free_energy(self) -> float:
        """``-log Z``, once the passes are done."""
        return math.fsum(self._memory.values[self._roots].tolist())


@kernel
def _advance(nodes: Nodes, plan: Plan, bucket: Bucket, memory: _Memory, work: int) -> None:
    progress, steps = memory.progress, len(plan.order)
    while work > 0 and progress[0] < 2 * steps:
        rising, entry = progress[0] < steps, progress[1]
        step = progress[0] if rising else 2 * steps - 1 - progress[0]
        entries = plan.decision_start[step + 1] - plan.decision_start[step]
        count, labels = (
            plan.member_start[step + 1] - plan.member_start[step],
            size_of(nodes, plan.order[step]),
        )
        outer, block = prepare(nodes, plan, bucket, memory.values, step)
        if not rising and entry == 0:
            _clear(plan, memory, step)
        while work > 0 and entry < entries:
            locate(nodes, plan, bucket, step, outer, entry // block)
            if rising:
                message = memory.values[plan.offset[len(plan.offset) - steps + step] + entry :]
                _sum(bucket, memory, count, labels, message[:block])
            else:
                _distribute(nodes, plan, bucket, memory, step, entry, block)
            entry, work = entry + block, work - block * labels
        progress[0], progress[1] = (progress[0] + 1, 0) if entry == entries else (progress[0], entry)
        work -= STEP_WORK


@inline
def _weight(cost: float) -> float:
    """``exp(-cost)`` to the last digits, and 0 for NaN. Unlike ``math.exp``, it is vectorised in a loop."""
    rounded = _ROUNDER - cost * (1 / math.log(2))
    halvings = _ROUNDER - rounded
    rest, series = halvings * _LOG_2[0] - cost + halvings * _LOG_2[1], 0.0
    for coefficient in _SERIES:
        series = series * rest + coefficient
    scale = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return series * scale if cost < UNDERFLOW else 0.0


@inline
def _log(mass: float) -> float:
    """Likewise ``log(mass)``, from 1 up: the mass is a power of two times ``(1 + ratio) / (1 - ratio)``."""
    bits = np.float64(mass).view(np.int64)
    doublings = (bits - _ROOT_OF_HALF) >> 52
    rest, series = np.int64(bits - (doublings << 52)).view(np.float64), 0.0
    ratio = (rest - 1) / (rest + 1)
    for coefficient in _ATANH:
        series = series * (ratio * ratio) + coefficient
    return np.int32(doublings) * math.log(2) + series * ratio


@inline
def _total(values: Floats) -> float:
    whole, masses, mass = len(values) - len(values) % lanes.WIDTH, lanes.splat(0.0), 0.0
    for entry in range(0, whole, lanes.WIDTH):
        masses = lanes.add(masses, lanes.load(values, entry))
    for entry in range(whole, len(values)):
        mass += values[entry]
    return mass + lanes.total(masses)


@helper
def _sum(bucket: Bucket, memory: _Memory, count: int, labels: int, message: Floats) -> None:
    block, mass, live = len(message), memory.mass, 0
    for entry in range(block):
        message[entry], mass[entry] = np.inf, 0.0
    for label in range(labels):
        total = bucket.total[live * block : (live + 1) * block]
        if add_up(bucket, memory.values, count, label, total):
            live += 1
            for entry in range(block):
                new, old = total[entry], message[entry]
                message[entry] = new if new < old else old
    for label in range(live if live > 1 else 0):
        total = bucket.total[label * block :]
        for entry in range(block):
            mass[entry] += _weight(total[entry] - message[entry])
    for entry in range(block):
        message[entry] -= _log(mass[entry] if mass[entry] > 1 else 1.0)


@helper
def _clear(plan: Plan, memory: _Memory, step: int) -> None:
    """Empty the ``P`` of the messages that a step reads. A message over no variable is certain."""
    given = len(plan.offset) - len(plan.order)
    if plan.start[given + step] == plan.start[given + step + 1]:
        memory.chance[memory.chance_offset[given + step]] = 1.0
    for table in plan.member[plan.member_start[step] : plan.member_start[step + 1]]:
        if table >= given:
            chance = memory.chance[memory.chance_offset[table] :]
            for entry in range(plan.decision_start[table - given + 1] - plan.decision_start[table - given]):
                chance[entry] = 0.0


@helper
def _distribute(
    nodes: Nodes, plan: Plan, bucket: Bucket, memory: _Memory, step: int, first: int, block: int
) -> None:
    given, variable = len(plan.offset) - len(plan.order), plan.order[step]
    members = plan.member[plan.member_start[step] : plan.member_start[step + 1]]
    message = memory.values[plan.offset[given + step] + first :]
    chance, joint = memory.chance[memory.chance_offset[given + step] + first :], bucket.total[:block]
    for label in range(size_of(nodes, variable)):
        if not add_up(bucket, memory.values, len(members), label, joint):
            continue
        for entry in range(block):
            joint[entry] = chance[entry] * _weight(joint[entry] - message[entry])
        mass = _total(joint)
        memory.marginal[nodes.start[variable] + label] += mass
        for slot, table in enumerate(members):
            if table >= given and mass > 0:
                base = bucket.base[slot] - plan.offset[table] + label * bucket.stride[slot, -1]
                below, inner = (
                    memory.chance[memory.chance_offset[table] + base :],
                    bucket.inner[slot * block :],
                )
                for entry in range(unsigned(block)):
                    below[inner[entry]] += joint[entry]
