"""A model as polynomials of degree two in binaries, which is what OPB, MPS and LP files are written from.

A variable with two labels becomes one binary. Any other is *split*: a binary for each label, and a row that
takes exactly one. Conflicts, implications and forbidden entries become rows as well.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Mask, floats, ints, lengths, owners, spans, starts, sums
from mapopt.errors import check_size
from mapopt.formats.tabulated import MAX_WRITTEN, table_sizes
from mapopt.model.storage import (
    ALWAYS,
    NO_CONSTRAINTS,
    NO_FACTORS,
    NO_TERMS,
    Constraints,
    Content,
    Terms,
    join,
)
from mapopt.model.variables import node_terms


class Binaries(NamedTuple):
    """Each label's binary, and whether the label is that binary's 0. The last entry is for ALWAYS."""

    number: Ints
    negated: Mask


class Program(NamedTuple):
    """Monomials ``weight * x[first] * x[second]`` in order of rows; ``first`` is ALWAYS in a linear one.

    Row 0 is the objective, and the rows of the split variables come last. The limits allow for ``constant``.
    """

    row: Array
    first: Array
    second: Array
    weight: Floats
    constant: Floats
    lower: Floats
    upper: Floats


def without_tables(content: Content, joint: Mask) -> Content:
    """The tables as terms. Each ``joint`` one, which all over two variables must be, gets a variable."""
    check_size(table_sizes(content.start, content.factors).sum(), MAX_WRITTEN, "table entries")
    pairwise = _pair_terms(content._replace(factors=content.factors.select(~joint)))
    sizes, costs, links = _joint_variables(content._replace(factors=content.factors.select(joint)))
    return content._replace(
        start=starts(np.append(lengths(content.start), sizes)),
        terms=join([content.terms, pairwise, costs], NO_TERMS),
        factors=NO_FACTORS,
        constraints=join([content.constraints, links], NO_CONSTRAINTS),
    )


def _entries(content: Content) -> tuple[Ints, Array, Floats]:
    """For each entry of each table: its factor, its position in the table, and its value."""
    factors, count = content.factors, table_sizes(content.start, content.factors)
    factor, position = owners(starts(count)), spans(0 * count, count)
    return factor, position, factors.values[factors.offset[factor] + position]


def _pair_terms(content: Content) -> Terms:
    """The entries other than 0."""
    factors, arity = content.factors, lengths(content.factors.start)
    scope = np.append(factors.scope, [ALWAYS, ALWAYS])
    one, other = (np.where(arity > axis, scope[factors.start[:-1] + axis], ALWAYS) for axis in (0, 1))
    size, first_label = np.append(lengths(content.start), 1), np.append(content.start[:-1], ALWAYS)
    factor, position, value = _entries(content)
    factor, position = factor[value != 0], position[value != 0]
    row, column = np.divmod(position, size[other[factor]])
    first, second = first_label[one[factor]] + row, first_label[other[factor]] + column
    return Terms(ints(first), ints(second), value[value != 0])


def _joint_variables(content: Content) -> tuple[Array, Terms, Constraints]:
    """A label for each allowed entry. Those that agree on a label of the scope add up to that label."""
    factors, (factor, position, value) = content.factors, _entries(content)
    allowed = np.isfinite(value)
    factor, position, value = factor[allowed], position[allowed], value[allowed]
    label = content.start[-1] + np.arange(len(value))
    size, arity = lengths(content.start)[factors.scope], lengths(factors.start)[factor]
    first_row = starts(size)
    rows, labels = [np.arange(first_row[-1])], [spans(content.start[factors.scope], size)]
    for from_end in range(1, arity.max(initial=0) + 1):
        reaching = arity >= from_end
        axis = factors.start[factor[reaching] + 1] - from_end
        position[reaching], part = np.divmod(position[reaching], size[axis])
        rows.append(first_row[axis] + part)
        labels.append(label[reaching])
    row = np.concatenate(rows)
    order = np.argsort(row, kind="stable")
    sign = np.where(order < first_row[-1], -1, 1)
    links = _linear_rows(starts(np.bincount(row)), np.concatenate(labels)[order], sign, 0, 0)
    return np.bincount(factor, minlength=len(factors.offset)), node_terms(label, value), links


def _linear_rows(
    start: Array, label: Array, weight: Array | float, lower: float, upper: float
) -> Constraints:
    count, terms = len(start) - 1, node_terms(label, np.broadcast_to(weight, len(label)))
    return Constraints(start, *terms, *floats([np.full(count, number) for number in (lower, upper, 1)]))


def binaries(start: Array, split: Mask) -> Binaries:
    negated = np.zeros(start[-1], np.bool_)
    negated[start[:-1][~split]] = True
    return Binaries(ints(np.append((~negated).cumsum() - ~negated, ALWAYS)), np.append(negated, False))


def _rows(content: Content, split: Mask) -> Constraints:
    sizes, groups, needs = lengths(content.start)[split], content.groups, content.needs
    costs, forbidden = (
        content.terms.select(np.isfinite(content.terms.weight) == keep) for keep in (True, False)
    )
    implied = np.column_stack([needs.label, needs.needed]).ravel()
    excluded = np.column_stack([forbidden.first, forbidden.second]).ravel()
    blocks = [
        Constraints(starts(np.array([len(costs.weight)])), *costs, *floats([[-np.inf], [np.inf], [0.0]])),
        content.constraints,
        _linear_rows(groups.start, groups.label, 1, -np.inf, 1),
        _linear_rows(
            np.arange(0, len(implied) + 1, 2), implied, np.tile([1, -1], len(needs.label)), -np.inf, 0
        ),
        _linear_rows(np.arange(0, len(excluded) + 1, 2), excluded, 1, -np.inf, 1),
        _linear_rows(starts(sizes), spans(content.start[:-1][split], sizes), 1, 1, 1),
    ]
    return join(blocks, NO_CONSTRAINTS)


def program(content: Content, split: Mask, binary: Binaries) -> Program:
    """Content without tables, with each ``1 - x`` multiplied out and like monomials merged."""
    rows = _rows(content, split)
    row, ends = owners(rows.start), np.stack([rows.first, rows.second])
    variable = content.start.searchsorted(ends, "right")
    weight = rows.weight * (
        (variable[0] != variable[1]) | (ends[0] == ends[1])
    )  # no variable takes two labels
    for side in range(2):
        negated = binary.negated[ends[side]]
        ends[side] = binary.number[ends[side]]
        ones = ends[:, negated]
        ones[side] = ALWAYS
        row, ends = np.append(row, row[negated]), np.hstack([ends, ones])
        weight = np.append(np.where(negated, -weight, weight), weight[negated])
    keys = np.stack([row, np.where(ends[0] == ends[1], ALWAYS, ends.min(axis=0)), ends.max(axis=0)])
    order = np.lexsort(keys[::-1])
    fresh = np.diff(keys[:, order], prepend=-2).any(axis=0)
    (row, first, second), weight = keys[:, order[fresh]], sums(fresh.cumsum() - 1, weight[order], 0)
    constant, kept = (
        sums(row, weight * (second == ALWAYS), len(rows.lower)),
        (second != ALWAYS) & (weight != 0),
    )
    limits = rows.lower - constant, rows.upper - constant
    return Program(row[kept], first[kept], second[kept], weight[kept], constant, *limits)
