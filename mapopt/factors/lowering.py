"""From the user's model to a factor graph with the same variables."""

import numpy as np

from mapopt.arrays import Array, Ints, Mask, ints, lengths, reduce_lists, spans, starts
from mapopt.factors.assembly import Assembly
from mapopt.factors.choices import Choices, price_order
from mapopt.factors.graph import EPSILON, Graph, Reduction
from mapopt.factors.nodes import NONE, Nodes
from mapopt.factors.pairs import PADDING
from mapopt.factors.rows import Rows
from mapopt.model.storage import ALWAYS, ROW_TOLERANCE, Constraints, Content, Needs


def lower(content: Content, sign: float, choices: bool = True) -> Reduction:
    """The graph that minimises ``sign`` times the objective without its constant.

    Variables keep their numbers, and the constraints are the first rows. A variable that becomes a
    choice stays behind with a single label. ``expand`` gives label positions, as a model takes them.
    A choice keeps only its best option, so sums over all solutions must do without ``choices``.
    """
    assembly = Assembly(content.start)
    terms, factors = content.terms, content.factors
    if terms:
        assembly.add_terms(terms._replace(weight=sign * terms.weight * (terms.first != ALWAYS)))
    if factors:
        arity, values = lengths(factors.start), factors.values
        if sign < 0 or arity.max() > 1:  # the graph keeps the other tables, and kernels read past their end
            values = np.zeros(len(values) + PADDING)
            np.multiply(factors.values, sign, out=values[:-PADDING])
        assembly.add_factors(factors._replace(values=values).select(arity > 0))
    if len(content.constraints.lower):
        assembly.add_rows(_rows(content.constraints))
    if len(content.groups.label):
        assembly.add_cliques(*content.groups)
    needs, start = content.needs, content.start[:-1]
    private = np.zeros(len(start), np.bool_)
    if len(needs.label):
        private = _private_variables(content, assembly.nodes) & choices
        shared = ~private[assembly.nodes.owner[needs.label]]
        _add_implications(assembly, Needs(needs.label[shared], needs.needed[shared]))
    graph = assembly.graph()
    if not private.any():
        return Reduction(graph, lambda labels: ints(labels - start))
    needed = np.full(content.start[-1], NONE, np.int32)
    needed[needs.label] = needs.needed
    smaller = absorb(graph, private, needed)
    return Reduction(smaller.graph, lambda labels: ints(smaller.expand(labels) - start))


def _rows(constraints: Constraints) -> Rows:
    start, first, second, weight, lower, upper, scale = constraints
    # Only part of the model's own tolerance, so that what holds here passes its check. That counts only
    # the weights taken, and the heaviest, which may be a big M, is not taken without others as heavy.
    total, heaviest = (reduce_lists(join, np.abs(weight), start, 0.0) for join in (np.add, np.maximum))
    slack = (ROW_TOLERANCE / 10 * (total - heaviest) + 8 * EPSILON * total) * (scale == 0)
    return Rows(start, first, second, weight, lower - slack, upper + slack)


def _private_variables(content: Content, nodes: Nodes) -> Mask:
    """The variables that meet others only through labels that each need a different binary."""
    needs, terms, factors = content.needs, content.terms, content.factors
    uses = np.bincount(needs.label, minlength=len(nodes.cost))
    private = reduce_lists(np.maximum, uses, nodes.start, 0) == 1
    edge = terms.second != ALWAYS
    constraints = content.constraints
    partners = constraints.second[constraints.second != ALWAYS]
    touched = np.zeros(len(nodes.cost), np.bool_)
    for labels in terms.first[edge], terms.second[edge], content.groups.label, constraints.first, partners:
        touched[labels] = True
    touched[needs.needed] = touched[needs.label[nodes.twin[needs.needed] == NONE]] = True
    private[nodes.owner[touched]] = private[factors.select(lengths(factors.start) > 1).scope] = False
    keys = nodes.owner[needs.label] * np.int64(len(private)) + nodes.owner[needs.needed]
    if not (keys[1:] > keys[:-1]).all():
        keys.sort()
        private[keys[1:][keys[1:] == keys[:-1]] // len(private)] = False
    return private


def _add_implications(assembly: Assembly, needs: Needs) -> None:
    """A label that needs one of a binary conflicts with its twin. Other implications are rows."""
    twin = assembly.nodes.twin[needs.needed]
    conflicts = np.column_stack([needs.label, twin])[twin != NONE]
    if len(conflicts):
        assembly.add_cliques(2 * np.arange(len(conflicts) + 1), conflicts.ravel())
    label = np.column_stack(needs)[twin == NONE].ravel()
    if count := len(label) // 2:
        terms = label, np.full_like(label, NONE), np.tile([1.0, -1.0], count)
        assembly.add_rows(Rows(2 * np.arange(count + 1), *terms, np.full(count, -np.inf), np.zeros(count)))


def absorb(graph: Graph, private: Mask, needed: Ints) -> Reduction:
    """Turn variables that no factor touches into choices, leaving each with a single label.

    ``needed`` has, for each of their labels, the label of a binary that it needs, or NONE.
    """
    nodes = graph.nodes
    kept = ~private[nodes.owner]
    kept[nodes.start[:-1]] = True
    old_label = ints(np.flatnonzero(kept))
    new_label = np.full(len(kept) + 1, NONE, np.int32)
    new_label[old_label] = np.arange(len(old_label))

    start = starts(nodes.sizes[private])
    option = ints(spans(nodes.start[:-1][private], nodes.sizes[private]))
    option = option[price_order(start, nodes.cost[option])]
    price, need = nodes.cost[option], new_label[needed[option]]
    fallback, default = np.full(len(start) - 1, np.inf), option[start[:-1]]
    free = np.flatnonzero(need == NONE)[::-1]  # backwards, so that the cheapest is written last
    choice = np.searchsorted(start, free, side="right") - 1
    fallback[choice], default[choice] = price[free], option[free]
    choices = Choices(start, need, price, fallback)

    assembly = Assembly(starts(np.where(private, 1, nodes.sizes)))
    assembly.cost += np.where(private[nodes.owner[old_label]], 0.0, nodes.cost[old_label])
    assembly.constant = graph.constant
    copy_factors(graph, assembly, new_label)
    assembly.add_choices(choices)

    def expand(labels: Ints) -> Ints:
        picks, expanded = choices.picks(assembly.nodes.chosen(labels)), old_label[labels]
        expanded[private] = np.where(picks == NONE, default, option[picks])
        return expanded

    return Reduction(assembly.graph(), expand)


def copy_factors(graph: Graph, assembly: Assembly, new_label: Array) -> None:
    if graph.products:
        assembly.add_terms(graph.products.as_terms(new_label))
    for factors in graph.dense_factors():
        assembly.add_factors(factors)
    if graph.rows:
        assembly.add_rows(
            graph.rows._replace(label=new_label[graph.rows.label], partner=new_label[graph.rows.partner])
        )
    if graph.cliques:
        assembly.add_cliques(graph.cliques.start, new_label[graph.cliques.label])
    if graph.choices:
        assembly.add_choices(graph.choices._replace(needed=new_label[graph.choices.needed]))
