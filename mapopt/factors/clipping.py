"""Forbid the entries that are too dear for any better solution, so that huge penalties cost no digits."""

import numpy as np

from mapopt.arrays import Floats, reduce_lists, spans, starts
from mapopt.factors.assembly import Assembly
from mapopt.factors.graph import Graph, Reduction
from mapopt.factors.lowering import copy_factors
from mapopt.factors.nodes import NONE
from mapopt.factors.pairs import NO_PAIRS
from mapopt.model.storage import NO_FACTORS


def clip(graph: Graph, cost: float) -> Reduction:
    """The same graph without entries that alone take a solution far past ``cost``, whatever the rest does."""
    nodes, choices = graph.nodes, graph.choices
    lists, tables = [(nodes.cost, nodes.start), (choices.price, choices.start)], []
    for factors in graph.dense_factors():  # a shared table is clipped once, and stays shared
        offset, first, table = np.unique(factors.offset, return_index=True, return_inverse=True)
        size = graph.table_sizes(factors)[first]
        lists.append((factors.values[spans(offset, size)], starts(size)))
        tables.append((factors._replace(offset=starts(size)[table]), table))
    least = [reduce_lists(np.minimum, values, start, np.inf) for values, start in lists]
    floors = [floor[table] for floor, (_, table) in zip(least[2:], tables, strict=True)]
    parts = np.concatenate([[graph.constant], -graph.products.reward, *least[:2], *floors])
    room = 2 * (cost - parts.sum()) + 1e-6 * np.abs(parts).sum()  # generous, so that rounding cannot matter

    def clipped(values: Floats, floor: Floats) -> Floats:
        return np.where(values - floor > room, np.inf, values)

    unary, price, *entries = (
        clipped(values, floor.repeat(np.diff(start)))
        for (values, start), floor in zip(lists, least, strict=True)
    )
    assembly = Assembly(nodes.start)
    assembly.cost += unary
    assembly.constant = graph.constant
    choices = choices._replace(price=price, fallback=clipped(choices.fallback, least[1]))
    same = np.append(np.arange(len(unary), dtype=np.int32), np.int32(NONE))
    copy_factors(graph._replace(pairs=NO_PAIRS, tables=NO_FACTORS, choices=choices), assembly, same)
    for (factors, _), values in zip(tables, entries, strict=True):
        assembly.add_factors(factors._replace(values=values))
    return Reduction(assembly.graph(), lambda labels: labels)
