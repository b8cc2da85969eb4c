"""Depth-first branch and bound over a stack of tableaus, each warm from its parent."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Offsets
from mapopt.jit import helper, inline, kernel
from mapopt.lanes import WIDTH
from mapopt.search.linear.tableau import (
    BASIC,
    GONE,
    HEADER,
    HIGH,
    LOW,
    LOWER,
    NAME,
    SETTLED,
    UPPER,
    VALUE,
    WAY,
    System,
    drop,
    entering_column,
    flip,
    leaving_row,
    measure_rows,
    pivot,
    safe_bound,
)
from mapopt.search.linear.vectors import add_scaled, copy

WHOLE = 1e-7  # a value this near a whole number is not branched on
PIVOTS_PER_ROW = 30  # at one node; more means cycling, and branching goes on from any multipliers
LINE_WORK, ENTRY_WORK = 7, 0.35  # nanoseconds for a pass over a line, and over each of its entries

DEPTH, PIVOTS = range(2)  # entries of ``Tree.counts``
PAUSED, SOLUTION, EXHAUSTED, CRAMPED, RELAXED = range(5)


class Tree(NamedTuple):
    """The open nodes. Node ``d`` has the tableau ``lines[start[d]:end[d]]``, and the last is the current."""

    lines: Floats
    start: Offsets
    end: Offsets
    bound: Floats
    decision: Offsets  # twice the variable that a waiting node has settled, plus its value; or -1
    values: Ints  # of the variables that the current node has settled; a whole solution, when one is found
    counts: Offsets
    size_row: int  # the row that counts the variables taken, or 0
    size_unit: float  # its weight


@inline
def _settle(system: System, tree: Tree, tableau: Floats, name: int, value: int) -> None:
    tree.values[name] = value
    if value:
        add_scaled(tableau[SETTLED], system.columns[name], 1.0, tableau.shape[1] - WIDTH)


@inline
def _settle_basic(system: System, tree: Tree, tableau: Floats, slot: int, value: int) -> None:
    _settle(system, tree, tableau, int(tableau[BASIC, slot]), value)
    tableau[BASIC, slot] = GONE
    tableau[LOW, slot] = tableau[HIGH, slot] = value


@inline
def _settle_column(system: System, tree: Tree, tableau: Floats, line: int) -> int:
    """Settle a nonbasic variable where it is."""
    _settle(system, tree, tableau, int(tableau[line, NAME]), int(tableau[line, WAY] < 0))
    return drop(tableau, line)


@inline
def _settle_dear(system: System, tree: Tree, tableau: Floats, room: float) -> tuple[int, int]:
    """Settle the columns whose move would cost more than ``room``. Returns the lines left, and a free one."""
    line, free = HEADER, 0
    while line < len(tableau):
        name = int(tableau[line, NAME])
        if name < len(system.columns):
            if system.reduced[name] * tableau[line, WAY] > room:
                tableau = tableau[: _settle_column(system, tree, tableau, line)]
                continue
            free = line
        line += 1
    return len(tableau), free


@inline
def _branching_slot(system: System, tree: Tree, tableau: Floats) -> tuple[int, bool]:
    """The basic variable to branch on, or 0 if no binary is basic, and whether it is fractional.

    The number of variables taken comes first (Vasquez and Hao 2001). Next is the binary for which the
    other variables must move furthest, both to take it up and to take it down.
    """
    measure_rows(system, tableau)
    chosen, highest = 0, -1.0
    for slot in range(1, system.rows + 1):
        name, value = tableau[BASIC, slot], tableau[VALUE, slot]
        if name == len(system.columns) + tree.size_row:
            size = value / tree.size_unit
            if abs(size - np.rint(size)) > WHOLE and tableau[LOW, slot] < value < tableau[HIGH, slot]:
                return slot, True
        elif 0 <= name < len(system.columns):
            score = value * (1 - value) / system.norm[slot] if WHOLE < value < 1 - WHOLE else 0.0
            if score > highest:
                chosen, highest = slot, score
    return chosen, highest > 0


@helper
def _rounded_cost(system: System, tree: Tree, tableau: Floats) -> float:
    """Round the node's solution into ``tree.values``, and cost it from the program's own numbers."""
    (count, width), total = system.columns.shape, system.prices
    copy(total, tableau[SETTLED], width)
    for place in range(-system.rows, len(tableau) - HEADER):
        if place < 0:
            name, value = int(tableau[BASIC, -place]), tableau[VALUE, -place] > 0.5
        else:
            name, value = int(tableau[HEADER + place, NAME]), tableau[HEADER + place, WAY] < 0
        if 0 <= name < count:
            tree.values[name] = value
            add_scaled(total, system.columns[name], 1.0 * value, width)
    for row in range(1, system.rows + 1):
        if not tableau[LOWER, row] <= total[row] <= tableau[UPPER, row]:
            return np.inf
    return total[0]


@inline
def _branch(system: System, tree: Tree, waiting: Floats, slot: int, line: int) -> None:
    """Split the current node on a basic variable, or on a column if the slot is 0."""
    depth = tree.counts[DEPTH]
    first = tree.start[depth] + len(waiting)
    current = tree.lines[first : first + len(waiting)]
    copy(current, waiting, waiting.size)
    name = int(waiting[BASIC, slot] if slot else waiting[line, NAME])
    if slot == 0:
        value = int(waiting[line, WAY] < 0)
        flip(waiting, line)
        waiting = waiting[: _settle_column(system, tree, waiting, line)]
        current = current[: _settle_column(system, tree, current, line)]
        tree.decision[depth] = 2 * name + 1 - value
    elif name < len(system.columns):
        value = int(waiting[VALUE, slot] > 0.5)
        _settle_basic(system, tree, waiting, slot, 1 - value)
        _settle_basic(system, tree, current, slot, value)
        tree.decision[depth] = 2 * name + 1 - value
    else:
        size = waiting[VALUE, slot] / tree.size_unit
        fewer, more = (current, waiting) if size - np.floor(size) < 0.5 else (waiting, current)
        fewer[HIGH, slot] = fewer[UPPER, tree.size_row] = np.floor(size) * tree.size_unit
        more[LOW, slot] = more[LOWER, tree.size_row] = np.ceil(size) * tree.size_unit
        tree.decision[depth] = -1
    tree.end[depth] = tree.start[depth] + len(waiting)
    tree.start[depth + 1], tree.end[depth + 1] = first, first + len(current)
    tree.bound[depth + 1], tree.counts[DEPTH], tree.counts[PIVOTS] = tree.bound[depth], depth + 1, 0


@inline
def _backtrack(tree: Tree) -> None:
    depth = tree.counts[DEPTH] - 1
    tree.counts[DEPTH], tree.counts[PIVOTS] = depth, 0
    if depth >= 0 and tree.decision[depth] >= 0:
        tree.values[tree.decision[depth] >> 1] = tree.decision[depth] & 1


@kernel
def explore(
    system: System, tree: Tree, cutoff: float, work: float, branching: bool
) -> tuple[int, float, float]:
    """Search for a solution within a finite cutoff. Returns why it stopped, the work left, and the cost.

    The node of a solution stays open, so the next cutoff must be below its cost. Without ``branching``,
    it stops as RELAXED once the current node's relaxation is solved.
    """
    counts, line_work = tree.counts, LINE_WORK + ENTRY_WORK * tree.lines.shape[1]
    while counts[DEPTH] >= 0:
        if work <= 0:
            return PAUSED, work, np.inf
        depth = counts[DEPTH]
        tableau = tree.lines[tree.start[depth] : tree.end[depth]]
        work -= line_work * (len(tableau) + system.rows)
        slot, multiple = leaving_row(system, tableau), 0.0
        room = cutoff - tableau[VALUE, 0]
        if slot and room >= 0 and counts[PIVOTS] < PIVOTS_PER_ROW * system.rows:
            line, multiple = entering_column(system, tableau, slot, room)
            if line:
                tree.end[depth] = tree.start[depth] + pivot(tableau, slot, line)
                counts[PIVOTS] += 1
                continue
        bound = safe_bound(system, tableau, slot, multiple)
        tree.bound[depth] = max(tree.bound[depth], bound)
        if tree.bound[depth] > cutoff:
            _backtrack(tree)
            continue
        if not branching:
            return RELAXED, work, np.inf
        size, line = _settle_dear(system, tree, tableau, cutoff - bound)
        tableau, tree.end[depth] = tableau[:size], tree.start[depth] + size
        slot, fractional = _branching_slot(system, tree, tableau)
        cost = np.inf if fractional else _rounded_cost(system, tree, tableau)
        if cost <= cutoff:
            return SOLUTION, work, cost
        if tree.end[depth] + len(tableau) > len(tree.lines):
            return CRAMPED, work, np.inf
        if slot or line:
            _branch(system, tree, tableau, slot, line)
        else:
            _backtrack(tree)
    return EXHAUSTED, work, np.inf
