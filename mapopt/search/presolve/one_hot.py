"""Turn disjoint rows that take exactly one of some labels into variables with those labels.

Products between such groups become dense pairs, and a group whose members only need other binaries
becomes a choice. A group is left alone where that would hide structure: where it meets cliques or tables,
or where, as in set partitioning, it is one of many overlapping rows with no products.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Ints, Mask, Offsets, ints, lengths, owners, reduce_lists, starts
from mapopt.factors.assembly import HUGE_RATIO, Assembly
from mapopt.factors.cliques import Cliques
from mapopt.factors.graph import Graph, Reduction
from mapopt.factors.lowering import absorb
from mapopt.factors.nodes import NONE
from mapopt.factors.rows import Rows
from mapopt.jit import kernel
from mapopt.model.storage import Terms
from mapopt.search.presolve.shapes import EXACTLY_ONE, Shapes

MAX_ENTRIES_PER_PRODUCT = 64  # sparser tables than this are slower than the products that they replace
FREE_ENTRIES = 100_000  # tables this small in all cost next to nothing
NEGATED = -2  # the new number of a member's twin, which stands for all the other members


class _Groups(NamedTuple):
    """One-hot rows: their members, their numbers among the rows, and which can become choices."""

    start: Offsets
    label: Ints
    row: Offsets
    private: Mask

    def select(self, keep: Mask) -> "_Groups":
        count = lengths(self.start)
        return _Groups(
            starts(count[keep]), self.label[keep.repeat(count)], self.row[keep], self.private[keep]
        )


def merge_one_hot(graph: Graph) -> Reduction | None:
    if not graph.rows:
        return None
    shapes = Shapes.of(graph)
    one_hot = (shapes.upper == EXACTLY_ONE) | (shapes.lower == EXACTLY_ONE)
    if not one_hot.any():
        return None
    start, label = shapes.lists(graph, one_hot, EXACTLY_ONE)
    groups = _choose(graph, start, label, np.flatnonzero(one_hot))
    return _merge(graph, groups) if len(groups.row) else None


def _uses(graph: Graph, *labels: Ints) -> Offsets:
    """How often each variable occurs among the labels."""
    return np.bincount(graph.nodes.owner[np.concatenate(labels)], minlength=graph.variable_count)


def _choose(graph: Graph, start: Offsets, label: Ints, row: Offsets) -> _Groups:
    nodes, rows, cliques = graph.nodes, graph.rows, graph.cliques
    member = nodes.owner[label]

    def some(flag: Mask) -> Mask:
        return np.logical_or.reduceat(flag[member], start[:-1])

    # Twins' costs are moved onto the members, where a huge one would swallow the others' digits.
    magnitude = np.abs(nodes.cost)
    huge = magnitude > HUGE_RATIO * magnitude.min(where=magnitude > 0, initial=np.inf)
    barred = _uses(graph, graph.choices.needed, ints(np.flatnonzero(huge))) > 0
    barred[graph.tables.scope] = barred[graph.pairs.first] = barred[graph.pairs.second] = True
    hot = _uses(graph, label)
    joined = some(_uses(graph, graph.products.first, graph.products.second) > 0)
    conflicts = _uses(graph, cliques.label)

    # A member may have one conflict, which must be its own and with a binary outside all groups.
    ends = cliques.label[(lengths(cliques.start) == 2).repeat(lengths(cliques.start))].reshape(-1, 2)
    needy = np.zeros(len(nodes.cost), np.bool_)
    for own, other in ends.T, ends.T[::-1]:
        needy[own[hot[nodes.owner[other]] == 0]] = True
    tied = _uses(graph, rows.label, rows.partner[rows.partner != NONE]) > 1
    tied[member[conflicts[member] > needy[label]]] = True
    private = ~(some(tied) | joined)

    plain = ~some(conflicts > 0) & (joined | ~some(hot > 1))
    wanted = (private | plain | (lengths(start) == 2)) & ~some(barred)
    _keep_disjoint(start, member, wanted, np.zeros(graph.variable_count, np.bool_))
    groups = _Groups(start, label, row, private).select(wanted)
    if joined[wanted].any() and _too_sparse(graph, groups):
        return groups.select(~joined[wanted])
    return groups


@kernel
def _keep_disjoint(start: Offsets, member: Ints, wanted: Mask, taken: Mask) -> None:
    for group in range(len(wanted)):
        for variable in member[start[group] : start[group + 1]]:
            wanted[group] &= not taken[variable]
        for variable in member[start[group] : start[group + 1]]:
            taken[variable] |= wanted[group]


def _too_sparse(graph: Graph, groups: _Groups) -> bool:
    owner, count = graph.nodes.owner, graph.variable_count
    merged = np.arange(count)
    merged[owner[groups.label]] = count + owners(groups.start)
    size = np.concatenate([graph.nodes.sizes, lengths(groups.start)])
    first, second = merged[owner[graph.products.first]], merged[owner[graph.products.second]]
    first, second = np.divmod(np.unique(first * len(size) + second), len(size))
    return bool(
        size[first] @ size[second] > FREE_ENTRIES + MAX_ENTRIES_PER_PRODUCT * len(graph.products.reward)
    )


def _merge(graph: Graph, groups: _Groups) -> Reduction:
    """The other variables come first, in their order, and then the groups."""
    nodes = graph.nodes
    member, twin = nodes.owner[groups.label], nodes.twin[groups.label]
    other = np.ones(graph.variable_count, np.bool_)
    other[member] = False
    old_label = np.concatenate([ints(np.flatnonzero(other[nodes.owner])), groups.label])
    new_label = np.full(len(nodes.cost) + 1, NONE, np.int32)
    new_label[old_label] = np.arange(len(old_label))
    assembly = Assembly(starts(np.concatenate([nodes.sizes[other], lengths(groups.start)])))
    new_twin = assembly.nodes.twin[new_label[groups.label]]
    new_label[twin] = np.where(new_twin == NONE, NEGATED, new_twin)

    assembly.cost += nodes.cost[old_label]
    assembly.cost[new_label[groups.label]] -= nodes.cost[twin]
    assembly.constant = graph.constant + float(nodes.cost[twin].sum())
    if graph.products:
        terms = Terms(graph.products.first, graph.products.second, -graph.products.reward)
        terms, owner = _renamed(terms, nodes.twin, new_label)[0], np.append(assembly.nodes.owner, NONE)
        possible = (owner[terms.first] != owner[terms.second]) | (terms.first == terms.second)
        assembly.add_terms(terms.select(possible))
    for factors in graph.dense_factors():
        assembly.add_factors(factors._replace(scope=ints(starts(other))[factors.scope]))
    if graph.choices:
        assembly.add_choices(graph.choices._replace(needed=new_label[graph.choices.needed]))
    _add_rows(assembly, graph, groups, new_label)
    private = np.concatenate([np.zeros(other.sum(), np.bool_), groups.private])
    needed = _add_cliques(assembly, graph.cliques._replace(label=new_label[graph.cliques.label]), private)

    def expand(labels: Ints) -> Ints:
        expanded = np.empty(len(other), np.int32)
        expanded[member] = twin
        expanded[nodes.owner[old_label[labels]]] = old_label[labels]
        return expanded

    merged = Reduction(assembly.graph(), expand)
    return merged.then(absorb(merged.graph, private, needed)) if private.any() else merged


def _renamed(terms: Terms, twin: Ints, new_label: Ints) -> tuple[Terms, Array]:
    """The terms in new labels, by ``[twin of a] = 1 - [a]``, and the old term that each comes from."""
    first, second, weight = terms
    source = np.arange(len(weight))
    for _ in range(2):
        negated = new_label[first] == NEGATED
        first = np.concatenate([np.where(negated, np.int32(NONE), first), twin[first[negated]]])
        first, second = np.concatenate([second, second[negated]]), first
        weight, source = np.concatenate([weight, -weight[negated]]), np.concatenate([source, source[negated]])
    return Terms(new_label[first], new_label[second], weight), source


def _add_rows(assembly: Assembly, graph: Graph, groups: _Groups, new_label: Ints) -> None:
    kept = np.ones(len(graph.rows.lower), np.bool_)
    kept[groups.row] = False
    if kept.any():
        rows = graph.rows.select(kept)
        terms, source = _renamed(Terms(rows.label, rows.partner, rows.weight), graph.nodes.twin, new_label)
        order = source.argsort(kind="stable")
        start = np.searchsorted(source[order], rows.start)
        first, second, weight = terms
        assembly.add_rows(Rows(start, first[order], second[order], weight[order], rows.lower, rows.upper))


def _add_cliques(assembly: Assembly, cliques: Cliques, private: Mask) -> Ints:
    """Add the cliques that hold no private label. Returns the label that each private one needs, or NONE."""
    nodes, count = assembly.nodes, lengths(cliques.start)
    implied = reduce_lists(np.logical_or, private[nodes.owner[cliques.label]], cliques.start, False)
    needed = np.full(len(nodes.cost), NONE, np.int32)
    first, second = cliques.label[implied.repeat(count)].reshape(-1, 2).T
    needed[np.maximum(first, second)] = nodes.twin[np.minimum(first, second)]  # groups have the later labels
    if not implied.all():
        assembly.add_cliques(starts(count[~implied]), cliques.label[~implied.repeat(count)])
    return needed
