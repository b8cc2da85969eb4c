"""The general walker's kernel: descent, annealing and tabu search over the same penalised moves.

A move scores its change of cost, plus ``price`` times its change of strain, plus its change of the
rows' penalties. Prices rise on what is violated and fall while nothing is, so that the walk keeps
crossing the edge of the feasible region (Glover and Kochenberger's strategic oscillation). Factors that
stay violated also gain weight (Morris's breakout). A row's penalty is quadratic and starts a margin
before its limit, as in an augmented Lagrangian: moves then rank by reduced cost, and a flip that
overfills a row is followed by the one that completes the best swap.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Offsets
from mapopt.factors.nodes import NONE, Nodes
from mapopt.jit import inline, kernel
from mapopt.primal.layout import Layout, Lists
from mapopt.primal.moves import Costs, Loads, State, enter_labels, move, row_change, weigh
from mapopt.primal.trail import TRAIL_FIELDS, Record, heated, keep_as_best, uniform

# What a round does. All but TABU go once through the core.
FOLLOW = 0  # take the labels of ``target``
RANK = 1  # move nothing, but note each variable's best score in ``regret``
DESCEND = 2  # make the moves that lower the cost and break nothing
SWEEP = 3  # make the moves whose score, less thermal noise, is negative
TABU = 4  # make the one best move that undoes no recent one

SCALARS = np.dtype(
    [
        *TRAIL_FIELDS,
        ("strain", "i8"),
        ("broken", "i8"),  # sides of rows
        ("stamp", "i8"),
        ("fresh", "i8"),  # 1 if the state has yet to take in its labels
        ("mode", "i8"),
        ("rounds", "i8"),  # left to go
        ("patience", "i8"),  # rounds that a new best solution is sure to be followed by
        ("cursor", "i8"),
        ("moved", "i8"),  # in this round
        ("step", "i8"),
        ("tenure", "f8"),
        ("temperature", "f8"),
        ("cooling", "f8"),
        ("price", "f8"),
        ("rate", "f8"),  # the factor by which prices change
        ("unit", "f8"),  # a typical change of cost
        ("weighed", "i8"),  # the work at which weights last rose
        ("priced", "i8"),  # and at which prices last changed
    ]
)
NEGLIGIBLE = 1e-11  # of a typical change: less may be rounding error
PRICE_RANGE = 1e12  # how far a price may stray from the typical change, either way
LABEL_WORK, SLOT_WORK = 4, 2  # nanoseconds, roughly, to score a label and each of its slots


class Lookout(NamedTuple):
    """What the choice of moves reads and writes."""

    target: Ints
    regret: Floats
    banned: Offsets  # the step until which a label may not be taken again
    scalars: Array


@inline
def _best_move(
    nodes: Nodes,
    slots: Lists,
    costs: Costs,
    loads: Loads,
    banned: Offsets,
    labels: Ints,
    now: Record,
    core: Ints,
) -> tuple[int, float]:
    """The label of least score among these variables, or NONE, and that score."""
    mode, step, price, has_rows = now.mode, now.step, now.price, len(loads.excess) > 0
    record = now.best - now.cost - NEGLIGIBLE * now.unit
    best, least, ties, work = NONE, np.inf, 1, 0
    for signed in core:
        variable = np.uint32(signed)
        old, first = np.uint64(labels[variable]), nodes.start[variable]
        for other in range(first, nodes.start[variable + np.uint32(1)] - 1):
            new = np.uint64(other + (other >= np.int64(old)))
            change, strain = costs.field[new] - costs.field[old], costs.strain[new] - costs.strain[old]
            work += LABEL_WORK
            if change >= record and (mode == DESCEND or banned[new] > step):
                continue
            score, broken = change + price * strain, 0
            if has_rows:
                penalty, broken = row_change(slots, loads, np.int64(old), np.int64(new))
                score += penalty
                work += SLOT_WORK * (
                    2
                    + slots.start[np.int64(new) + 1]
                    - slots.start[new]
                    + slots.start[np.int64(old) + 1]
                    - slots.start[old]
                )
            if (
                change < record
                and mode != RANK
                and mode != SWEEP
                and now.broken + broken == 0
                and now.strain + strain == 0
            ):
                best, least, record = np.int64(new), -np.inf, change
            elif mode != DESCEND and banned[new] <= step:
                score = heated(now, score, now.temperature) if now.temperature > 0 else score
                if score < least:
                    best, least, ties = np.int64(new), score, 1
                elif score == least < np.inf:
                    ties += 1
                    best = np.int64(new) if uniform(now) * ties < 1 else best
    now.work += work + LABEL_WORK
    return best, least


@inline
def _adapt_prices(loads: Loads, now: Record) -> None:
    feasible = now.strain == 0 and now.broken == 0
    low, high = now.unit / PRICE_RANGE, now.unit * PRICE_RANGE
    if now.strain > 0 or feasible:
        now.price = min(max(now.price / now.rate if feasible else now.price * now.rate, low), high)
    for side in range(len(loads.excess)):
        cost = loads.stiffness[side] * loads.margin[side] ** 2
        if loads.excess[side] > 0 and cost < high:
            loads.stiffness[side] *= now.rate
        elif feasible and cost > low:
            loads.stiffness[side] /= now.rate
    now.work += SLOT_WORK * len(loads.excess)
    now.priced = now.work


@inline
def _end_round(loads: Loads, now: Record) -> None:
    settled = now.moved == 0 and now.temperature == 0 and now.strain == 0 and now.broken == 0
    now.rounds = 0 if settled else now.rounds - 1
    now.cursor = now.moved = 0
    now.temperature *= now.cooling
    if now.mode >= SWEEP and now.work - now.priced >= SLOT_WORK * len(loads.excess):
        _adapt_prices(loads, now)


@kernel
def walk(layout: Layout, nodes: Nodes, state: State, lookout: Lookout, core: Ints, until: int) -> None:
    """Go on with the rounds over the variables of ``core`` until they end or the work reaches ``until``."""
    now, labels, marks = lookout.scalars[0], state.trail.current, state.marks
    weighing_work = 2 * (len(marks.entry) + len(layout.cliques.label) + len(marks.reach))
    if now.fresh:
        enter_labels(layout, nodes, state, now)
    while True:
        stuck = now.mode >= SWEEP and now.cursor == 0 and now.strain > 0
        if now.fresh or (stuck and now.work - now.weighed >= weighing_work):
            weigh(layout, nodes, state, now, now.fresh)
            now.work += weighing_work
            now.fresh, now.weighed = 0, now.work
        if now.cost < now.best - NEGLIGIBLE * now.unit and now.strain == 0 and now.broken == 0:
            keep_as_best(state.trail, now)
            now.rounds = max(now.rounds, now.patience)
        if now.rounds == 0 or now.work >= until:
            return
        variable, end = core[now.cursor], len(core) if now.mode == TABU else now.cursor + 1
        new, score = np.int64(lookout.target[variable]), -np.inf
        if now.mode != FOLLOW:
            new, score = _best_move(
                nodes,
                layout.sides.slots,
                state.costs,
                state.loads,
                lookout.banned,
                labels,
                now,
                core[now.cursor : end],
            )
        if now.mode == RANK:
            lookout.regret[variable] = score
        elif new != NONE and (now.mode == TABU or score < -NEGLIGIBLE * now.unit):
            if now.mode == TABU:
                lookout.banned[labels[nodes.owner[new]]] = now.step + 2 + int(uniform(now) * now.tenure)
            move(layout, nodes, state, now, new)
            now.moved += 1
        now.cursor = end
        if end == len(core):
            now.step += 1
            now.moved += now.mode == TABU
            _end_round(state.loads, now)
