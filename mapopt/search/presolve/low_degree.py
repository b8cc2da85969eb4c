"""Eliminate the variables that leave behind a pair, or a table of no more variables than one of their own.

Trees, chains and series-parallel parts vanish in one call. Variables of rows, cliques and choices stay.
"""

import numpy as np

from mapopt.arrays import Ints, Mask, ints, lengths, starts
from mapopt.factors.assembly import Assembly
from mapopt.factors.graph import Graph, Reduction
from mapopt.factors.lowering import copy_factors
from mapopt.factors.nodes import NONE
from mapopt.factors.pairs import NO_PAIRS
from mapopt.factors.products import Products
from mapopt.model.storage import NO_FACTORS, join
from mapopt.search.elimination.buckets import Buckets
from mapopt.search.elimination.plan import MAX_LABELS, plan_cheap
from mapopt.search.elimination.tabulation import product_tables

LEAST_SHARE = 0.01  # of the variables; fewer do not repay rebuilding the graph
MAX_GROWTH = 4  # tables that were shared are written out, which must not multiply the memory
FREE_ENTRIES = 1 << 24  # unless they take as little as this


def eliminate_low_degree(graph: Graph) -> Reduction | None:
    if not (graph.products or graph.pairs or graph.tables):
        return None  # dominance settles a variable that meets nothing
    nodes, least = graph.nodes, LEAST_SHARE * graph.variable_count
    free = _unconstrained(graph)
    if not free.any():
        return None
    ends = nodes.owner[graph.products.first], nodes.owner[graph.products.second], *graph.pairs[:2]
    degree = np.bincount(np.concatenate(ends), minlength=len(free))
    seeds = ints(np.flatnonzero(free & (degree <= max(2, lengths(graph.tables.start).max(initial=0)))))
    if len(seeds) < least:
        return None
    factors = join([*graph.dense_factors(), product_tables(graph)], NO_FACTORS)
    plan = plan_cheap(nodes.sizes, factors, seeds, free)
    if len(plan.order) < least or plan.memory > max(FREE_ENTRIES, MAX_GROWTH * len(factors.values)):
        return None
    buckets = Buckets(nodes, plan, factors.values)
    while not buckets.advance():
        pass

    kept = np.ones(len(free), np.bool_)
    kept[plan.order] = False
    old_label = ints(np.flatnonzero(kept[nodes.owner]))
    new_label = np.full(len(nodes.cost) + 1, NONE, np.int32)
    new_label[old_label] = np.arange(len(old_label))
    assembly = Assembly(starts(nodes.sizes[kept]))
    assembly.cost += nodes.cost[old_label]
    assembly.constant = graph.constant
    unread, dense = ~plan.used, len(factors.offset) - len(graph.products.reward)
    products = Products._make(column[unread[dense : len(factors.offset)]] for column in graph.products)
    unread[dense : len(factors.offset)] = False
    left = buckets.tables().select(unread)
    assembly.add_factors(left._replace(scope=ints(starts(kept))[left.scope]))
    copy_factors(graph._replace(products=products, pairs=NO_PAIRS, tables=NO_FACTORS), assembly, new_label)

    def expand(labels: Ints) -> Ints:
        expanded = np.empty(len(kept), np.int32)
        expanded[kept] = old_label[labels]
        return buckets.complete(expanded)

    return Reduction(assembly.graph(), expand)


def _unconstrained(graph: Graph) -> Mask:
    free, rows = graph.nodes.sizes <= MAX_LABELS, graph.rows
    for label in graph.cliques.label, graph.choices.needed, rows.label, rows.partner[rows.partner != NONE]:
        free[graph.nodes.owner[label]] = False
    return free
