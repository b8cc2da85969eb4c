"""Recognise a graph of variables with many labels under capacities, and write its rows as knapsacks."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Mask, Offsets, floats, ints, lengths, offsets, owners, reduce_lists, sums
from mapopt.factors.assembly import Assembly
from mapopt.factors.graph import Graph, rounding
from mapopt.factors.nodes import NONE, Nodes
from mapopt.factors.rows import Rows
from mapopt.model.storage import join
from mapopt.search.capacities.messages import Desk, Knapsacks

MOST_STATES = 4096  # a row with more room than this is rounded to a coarser unit
MOST_TABLE = 20_000_000  # entries of one row's table, which then takes some tens of milliseconds
MOST_ENTRIES = 150_000_000  # of all tables; many items are idle or ruled out, so a sweep reads fewer
LEAST_BITS = 24  # fewer assignments than 2 to this power are quicker to search in a compiled tree
LEAST_WIDE = 0.5  # of the variables must have more than two labels
MANY_ROWS, SPARSE = 150, 0.25  # or else the rows must be so many and that sparse; HiGHS does well on fewer
LEAST_WEIGHTED = 0.5  # of the terms must be in rows with more room than for one label; others are HiGHS's


class Structure(NamedTuple):
    """Every solution fits ``loose``, and whatever fits ``tight`` is one. They differ only by rounding."""

    loose: Knapsacks
    tight: Knapsacks
    influence: Floats  # for each variable, the greatest share of a row's room that it can take
    sizes: tuple[int, int, int]  # of a desk
    entries: int  # of all rows' tables

    def desk(self) -> Desk:
        return Desk.of(*self.sizes)


class _Items(NamedTuple):
    """The terms of one variable in one row, with the least and greatest weight among its labels."""

    of_term: Offsets
    row: Offsets
    variable: Offsets
    least: Floats
    most: Floats

    @staticmethod
    def of(rows: Rows, nodes: Nodes) -> "_Items":
        row, variable = owners(rows.start), nodes.owner[rows.label]
        fresh = np.diff(row * np.int64(len(nodes.start)) + variable, prepend=-1) != 0
        start = np.append(np.flatnonzero(fresh), len(fresh))
        unlisted = np.where(lengths(start) < nodes.sizes[variable[fresh]], 0.0, np.nan)
        ends = (end(reduce_lists(end, rows.weight, start, 0.0), unlisted) for end in (np.fmin, np.fmax))
        return _Items(fresh.cumsum() - 1, offsets(row[fresh]), offsets(variable[fresh]), *ends)

    def room(self, rows: Rows) -> Floats:
        return rows.upper - sums(self.row, self.least, len(rows.upper))


def structure(graph: Graph) -> Structure | None:
    nodes = graph.nodes
    if not graph.rows or not graph.kinds <= {"rows", "cliques"} or not graph.rows.linear:
        return None
    if np.log2(nodes.sizes).sum() < LEAST_BITS:
        return None
    if (nodes.sizes > 2).mean() < LEAST_WIDE and not _is_sparse_packing(graph):
        return None
    rows = _one_sided(graph)
    rows = _with_total(rows.select(~_implied(rows, nodes)), nodes)
    items, count = _Items.of(rows, nodes), len(rows.upper)
    room, row, width = items.room(rows), owners(rows.start), np.bincount(items.row, minlength=count)
    if not rows or room.min() < 0:
        return None
    unit = _units(rows, room)
    if lengths(rows.start)[room >= 2 * unit].sum() < LEAST_WEIGHTED * len(row):
        return None
    limit = np.floor(rows.upper / unit)
    states = limit - sums(items.row, np.floor(items.least / unit[items.row]), count)
    entries = offsets((width + 3) * (states + 9))
    if (
        entries.max() > MOST_TABLE
        or entries.sum() > MOST_ENTRIES
        or np.abs(rows.weight / unit[row]).max() > 2**40
    ):
        return None
    loose, tight = (
        Knapsacks(rows.start, rows.label, offsets(rounded(rows.weight / unit[row])), offsets(limit))
        for rounded in (np.floor, np.ceil)
    )
    shares = np.minimum((items.most - items.least) / np.maximum(room, unit)[items.row], 1.0)
    sizes = int(width.max()), int((lengths(rows.start) + width).max()), int(entries.max())
    influence = np.zeros(graph.variable_count)
    np.maximum.at(influence, items.variable, shares)
    return Structure(loose, tight, influence, sizes, int(entries.sum()))


def _is_sparse_packing(graph: Graph) -> bool:
    """Whether binaries only ever use up room, each in a few of many rows."""
    rows = graph.rows
    sparse = (
        len(rows.upper) >= MANY_ROWS and len(rows.label) < SPARSE * len(rows.upper) * graph.variable_count
    )
    return bool(sparse and not graph.cliques and rows.weight.min() > 0 and (rows.lower <= 0).all())


def _one_sided(graph: Graph) -> Rows:
    """The rows and the cliques, with an upper limit alone."""
    rows = graph.rows
    if graph.cliques:
        assembly, (start, label) = Assembly(graph.nodes.start), graph.cliques
        ones = np.ones(len(start) - 1)
        assembly.add_rows(
            Rows(start, label, np.full_like(label, NONE), np.ones(len(label)), -np.inf * ones, ones)
        )
        rows = join([rows, assembly.graph().rows], rows)
    both = join([rows, rows._replace(weight=-rows.weight, upper=-rows.lower)], rows)
    return both.select((both.upper < np.inf) & (lengths(both.start) > 0))


def _with_total(rows: Rows, nodes: Nodes) -> Rows:
    """Add that the open gates must have room for the whole load, which no single row can see.

    A gate is a binary that makes room. The new row sums those with a gate and those over other labels, which
    are always open, and puts all else at its lightest.
    """
    gate, size = (rows.weight < 0) & (nodes.twin[rows.label] != NONE), len(nodes.cost)
    gates, count = reduce_lists(np.add, offsets(gate), rows.start, 0), lengths(rows.start)
    gated = (gates == 1) & (count > 2)
    if not gated.any() or ((gates == count) & (gates >= gated.sum())).any():  # the model may have it already
        return rows
    behind = np.bincount(rows.label[gated.repeat(count)], minlength=size) > 0
    summed = gated | ~reduce_lists(np.logical_or, behind[rows.label], rows.start, False)
    term = summed.repeat(count)
    room, load = (sums(rows.label[part], rows.weight[part], size) for part in (term & gate, term & ~gate))
    slack = rounding(len(term)) * (np.abs(rows.weight[term]).sum() + np.abs(rows.upper[summed]).sum())
    upper = rows.upper[summed].sum() - reduce_lists(np.minimum, load, nodes.start, 0.0).sum() + slack
    label = ints(np.flatnonzero(room))
    terms = offsets([0, len(label)]), label, np.full_like(label, NONE), room[label]
    return join([rows, Rows(*terms, floats([-np.inf]), floats([upper]))], rows) if upper < 0 else rows


def _units(rows: Rows, room: Floats) -> Floats:
    """The common divisor of each row's weights, or else a power of two, so that division is exact."""
    whole = reduce_lists(
        np.logical_and, (rows.weight % 1 == 0) & (np.abs(rows.weight) < 2**53), rows.start, True
    )
    weight = offsets(np.where(whole.repeat(lengths(rows.start)), np.abs(rows.weight), 1))
    divisor = reduce_lists(np.gcd, weight, rows.start, 1)
    coarse = np.ldexp(1.0, np.frexp(room / MOST_STATES)[1])
    return np.where(whole & (room <= MOST_STATES * divisor), divisor, coarse)


def _implied(rows: Rows, nodes: Nodes) -> Mask:
    """The rows of two terms whose heavy sides do not fit some longer row together, as with ``x <= open``."""
    from scipy.sparse import csr_array

    items, row, short = _Items.of(rows, nodes), owners(rows.start), lengths(rows.start) == 2
    first = rows.start[:-1][short]
    # The labels of a short row's terms that push against its limit, and what each adds to the long rows.
    heavy = np.where(rows.weight > 0, rows.label, nodes.twin[rows.label])
    extra = np.where(rows.weight > 0, rows.weight - items.least[items.of_term], -rows.weight)
    room, long = items.room(rows), (heavy != NONE) & ~short[row]
    plain = (
        (heavy[first] != NONE)
        & (heavy[first + 1] != NONE)
        & (items.of_term[first] < items.of_term[first + 1])
    )
    plain &= np.maximum(extra[first], extra[first + 1]) <= room[short]
    loads = csr_array((extra[long], (heavy[long], row[long])), (len(nodes.cost), len(room)))
    together = (loads[heavy[first[plain]]] + loads[heavy[first[plain] + 1]]).tocoo()
    implied = np.zeros(len(room), np.bool_)
    implied[np.flatnonzero(short)[plain][together.row[together.data > room[together.col]]]] = True
    return implied
