"""Dynamic programming over the undominated (weight, profit) states of a knapsack, in any order of items.

It starts from the packing of the first items that fit, and each stage offers every state the change of
one item (Pisinger 1997). A state goes if a lighter one earns as much, or if it cannot earn enough even
with fractions of the undecided items. Where too many remain, the most promising go on as a beam.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Offsets
from mapopt.jit import helper, inline, kernel
from mapopt.search.linear.items import ROUNDING, Items, relax_weight
from mapopt.search.linear.reach import STRIDE, Reach

BLOCK = 32  # stages whose changes fit in a state's trail, below its link to the history
MAX_HISTORY = 1 << 24  # entries, of 12 bytes
BINS = 256  # of the histogram that ranks states for the beam
STATE_WORK, STAGE_WORK = 10, 30  # nanoseconds

# Entries of ``Table.counts`` and of ``Table.values``.
STAGE, CHANGES, SIZE, STORED, CURSOR, BEST_TRAIL, BEST_BLOCK = range(7)
NEED, BEST, HELD, DROPPED = range(4)
RUNNING, FINISHED, FULL = range(3)


class Stages(NamedTuple):
    """The items and their order. One more item, of endless weight and no profit, closes the list."""

    profit: Floats
    weight: Floats
    order: Offsets
    peak: Floats  # a bound on the packings that change each item
    following: Ints  # the undecided items, as a ring
    preceding: Ints
    first_out: int  # the items before this one are in the starting packing
    capacity: float
    step: float  # the least difference between two profits, or 0
    margin: float  # for rounding in a state's bound


class Table(NamedTuple):
    """Two lists of states by rising weight, which take turns, and the history that recovers a packing."""

    weight: Floats
    profit: Floats
    trail: Offsets  # an entry of the history, then a bit for each change in the present block
    promise: Floats  # the bound of each state in the newer list
    history: Offsets  # trails, as they were at the end of a block
    block: Ints
    changed: Offsets  # the item of each stage that was not skipped
    histogram: Offsets
    counts: Offsets
    values: Floats
    width: int
    beam: bool  # whether to thin out a list that outgrows the width, or to stop


def begin(items: Items, order: Offsets, step: float, width: int, beam: bool) -> tuple[Stages, Table]:
    count, first_out, (bound, gain) = len(order), items.fitting(), relax_weight(items)
    ring = np.arange(-1, count + 2, dtype=np.int32)
    ring[0], ring[-1] = count, 0
    stages = Stages(
        np.append(items.profit, 0.0),
        np.append(items.weight, np.inf),
        order,
        bound - np.abs(gain),
        ring[2:].copy(),
        ring[:-2],
        first_out,
        items.capacity,
        step,
        ROUNDING * (items.earned + float(items.profit.sum())),
    )
    held, room = items.weight[:first_out].sum(), min(MAX_HISTORY, 1 + width * (count // BLOCK))
    table = Table(
        np.empty((2, 2 * width + 1)),
        np.empty((2, 2 * width + 1)),
        np.empty((2, 2 * width + 1), np.int64),
        np.empty(2 * width),
        np.empty(room, np.int64),
        np.empty(room, np.int32),
        np.empty(count, np.int64),
        np.empty(BINS, np.int64),
        np.array([0, 0, 1, 1, first_out, 0, 0], np.int64),
        np.array([-np.inf, -np.inf, held, -np.inf]),
        width,
        beam,
    )
    table.weight[0, 0], table.trail[0, 0] = held, 0
    table.profit[0, 0] = items.earned + items.profit[:first_out].sum()
    return stages, table


def best_packing(stages: Stages, table: Table, extra: int) -> Mask:
    """The items of the best state, with a change of the item ``extra``, which may be the closing one."""
    taken = np.arange(len(stages.weight)) < stages.first_out
    taken[extra] ^= True
    _trace(table, taken)
    return taken[:-1]


@kernel
def _trace(table: Table, taken: Mask) -> None:
    trail, block = table.counts[BEST_TRAIL], table.counts[BEST_BLOCK]
    while trail:
        for bit in range(BLOCK):
            if trail >> bit & 1:
                taken[table.changed[block * BLOCK + bit]] ^= True
        if trail >> BLOCK == 0:
            break
        trail, block = table.history[trail >> BLOCK], table.block[trail >> BLOCK]


@inline
def _record(stages: Stages, table: Table, profit: float, trail: int, changes: int) -> None:
    table.values[BEST] = profit
    table.values[NEED] = max(profit + stages.step, np.nextafter(profit, np.inf))
    table.counts[BEST_TRAIL], table.counts[BEST_BLOCK] = trail, changes // BLOCK


@inline
def _merge(stages: Stages, table: Table, item: int) -> int:
    """Write the undominated states, with and without the change of an item, to the other list."""
    changes, size = table.counts[CHANGES], table.counts[SIZE]
    old, new = changes & 1, ~changes & 1
    weight, profit, trail = table.weight[old], table.profit[old], table.trail[old]
    sign = -1.0 if item < stages.first_out else 1.0
    heavier, richer, bit = sign * stages.weight[item], sign * stages.profit[item], 1 << changes % BLOCK
    weight[size] = np.inf
    plain = moved = count = 0
    highest = -np.inf
    for _ in range(2 * size):
        other = weight[moved] + heavier
        change = (other < weight[plain]) | (other == weight[plain]) & (profit[moved] + richer > profit[plain])
        source = moved if change else plain
        earned = profit[source] + change * richer
        table.weight[new, count], table.profit[new, count] = min(other, weight[plain]), earned
        table.trail[new, count] = trail[source] | change * bit
        count += earned > highest
        highest = max(highest, earned)
        moved, plain = moved + change, plain + (not change)
    return count


@inline
def _prune(stages: Stages, table: Table, cover: Floats, size: int) -> tuple[int, int]:
    """Keep the new states that may earn enough. Returns their number, and the steps that it took."""
    changes = table.counts[CHANGES]
    new, held = ~changes & 1, table.values[HELD]
    weight, profit, trail = table.weight[new], table.profit[new], table.trail[new]
    # Taking just the undecided items before ``cut`` would add this much weight and profit to a state.
    cut, filled, gained = table.counts[CURSOR], 0.0, 0.0
    closing, interval, count, steps = len(stages.order), len(cover) - 1, 0, len(cover) // 8
    for state in range(size):
        room = stages.capacity - weight[state]
        if profit[state] >= table.values[NEED] and room >= 0:
            _record(stages, table, profit[state], trail[state], changes)
        while interval > 0 and cover[interval, 0] > room + held:
            interval -= 1
        usable = min(room, cover[interval, 1] - held)
        while usable >= filled + stages.weight[cut]:
            filled, gained = filled + stages.weight[cut], gained + stages.profit[cut]
            cut, steps = stages.following[cut], steps + 1
        while usable < filled and stages.preceding[cut] != closing:
            cut, steps = stages.preceding[cut], steps + 1
            filled, gained = filled - stages.weight[cut], gained - stages.profit[cut]
        if room < filled and room + held < 0:
            break
        promise = profit[state] + gained + max(usable - filled, 0.0) / stages.weight[cut] * stages.profit[cut]
        weight[count], profit[count], trail[count] = weight[state], profit[state], trail[state]
        table.promise[count] = promise + stages.margin
        count += promise + stages.margin >= table.values[NEED]
    return count, steps


@helper
def _thin(table: Table, size: int) -> int:
    """Keep the most promising new states, and an even spread of those that tie for the last places."""
    new, promise, histogram = ~table.counts[CHANGES] & 1, table.promise[:size], table.histogram
    lowest, highest = np.inf, -np.inf
    for value in promise:
        lowest, highest = min(lowest, value), max(highest, value)
    scale = (BINS - 1) / max(highest - lowest, 1e-300)
    for rank in range(BINS):
        histogram[rank] = 0
    for value in promise:
        histogram[int((highest - value) * scale)] += 1
    last, places = 0, table.width
    while histogram[last] <= places:
        last, places = last + 1, places - histogram[last]
    count = credit = 0
    for state in range(size):
        rank = int((highest - promise[state]) * scale)
        credit += places * (rank == last)
        if rank < last or credit >= histogram[last]:
            credit -= histogram[last] * (rank == last)
            table.weight[new, count] = table.weight[new, state]
            table.profit[new, count] = table.profit[new, state]
            table.trail[new, count] = table.trail[new, state]
            count += 1
        else:
            table.values[DROPPED] = max(table.values[DROPPED], promise[state])
    return count


@inline
def _close_block(table: Table) -> None:
    """Move the trails that have changes to the history."""
    counts = table.counts
    trail = table.trail[counts[CHANGES] & 1]
    for state in range(counts[SIZE]):
        if trail[state] & (1 << BLOCK) - 1:
            table.history[counts[STORED]] = trail[state]
            table.block[counts[STORED]] = counts[CHANGES] // BLOCK - 1
            trail[state] = counts[STORED] << BLOCK
            counts[STORED] += 1


@inline
def _decide(stages: Stages, table: Table, item: int) -> None:
    before, after = stages.preceding[item], stages.following[item]
    stages.following[before], stages.preceding[after] = after, before
    if table.counts[CURSOR] == item:
        table.counts[CURSOR] = after
    if item < stages.first_out:
        table.values[HELD] -= stages.weight[item]
    table.counts[STAGE] += 1


@kernel
def sweep(stages: Stages, table: Table, reach: Reach, work: int) -> tuple[int, int]:
    """Run stages until the work is spent. Returns RUNNING, FINISHED or FULL, and the work left."""
    counts = table.counts
    while counts[STAGE] < len(stages.order) and counts[SIZE] > 0:
        if work <= 0:
            return RUNNING, work
        item = stages.order[counts[STAGE]]
        _decide(stages, table, item)
        work -= STAGE_WORK
        if stages.peak[item] < table.values[NEED]:
            continue
        if counts[CHANGES] % BLOCK == 0:
            _close_block(table)
        cover = min(min(counts[STAGE], len(stages.order) - 1) // STRIDE, len(reach.used) - 1)
        table.changed[counts[CHANGES]] = item
        size = _merge(stages, table, item)
        size, steps = _prune(stages, table, reach.cover[cover][: reach.used[cover]], size)
        work -= 2 * STATE_WORK * counts[SIZE] + 2 * steps
        counts[SIZE] = _thin(table, size) if table.beam and size > table.width else size
        counts[CHANGES] += 1
        closing = counts[CHANGES] % BLOCK == 0
        if counts[SIZE] > table.width or (closing and counts[STORED] + counts[SIZE] > len(table.history)):
            return FULL, work
    return FINISHED, work


def pair(stages: Stages, table: Table) -> int:
    """Record the best state that the change of one undecided item makes good enough. Returns that item.

    This reaches far beyond the core for an item that fills a state exactly (Martello, Pisinger and
    Toth 1999).
    """
    changes, size, item = table.counts[CHANGES], table.counts[SIZE], stages.order[table.counts[STAGE] :]
    weight, profit = table.weight[changes & 1, :size], table.profit[changes & 1, :size]
    if not len(item):
        return len(stages.order)
    sign = np.where(item < stages.first_out, -1.0, 1.0)
    state = weight.searchsorted(stages.capacity - sign * stages.weight[item], "right") - 1
    earned = np.where(state >= 0, profit[state] + sign * stages.profit[item], -np.inf)
    best = earned.argmax()
    if earned[best] >= table.values[NEED]:
        table.values[BEST] = earned[best]
        table.counts[BEST_TRAIL] = table.trail[changes & 1, state[best]]
        table.counts[BEST_BLOCK] = (changes - 1) // BLOCK
    return int(item[best])
