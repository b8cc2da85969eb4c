"""Writing a pairwise model with whole numbers as an OPB file.

A variable with two labels becomes one binary, and any other becomes a binary for each label and a row
that takes exactly one. Conflicts, implications and forbidden entries become rows as well.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, floats, ints, lengths, owners, spans, starts, sums
from mapopt.errors import InputError
from mapopt.formats.files import AnyPath, save
from mapopt.model import Model
from mapopt.model.numbers import EXACT
from mapopt.model.storage import ALWAYS, NO_CONSTRAINTS, NO_TERMS, Constraints, Content, Terms, join
from mapopt.model.variables import node_terms


class _Binaries(NamedTuple):
    """Each label's binary, and whether the label is that binary's 0. The last entry is for ALWAYS."""

    number: Ints
    negated: Array


def _linear_rows(
    start: Array, label: Array, weight: Array | float, lower: float, upper: Array | float
) -> Constraints:
    count = len(start) - 1
    terms = node_terms(label, np.broadcast_to(weight, len(label)))
    return Constraints(start, *terms, np.full(count, lower), floats(np.full(count, upper)), np.ones(count))


def _table_terms(content: Content) -> Terms:
    """The tables' entries other than 0."""
    factors, arity = content.factors, lengths(content.factors.start)
    if (arity > 2).any():
        raise InputError("only a model with factors of two variables at most can be written as OPB")
    scope = np.append(factors.scope, [ALWAYS, ALWAYS])
    one, other = (np.where(arity > axis, scope[factors.start[:-1] + axis], ALWAYS) for axis in (0, 1))
    size, first_label = np.append(lengths(content.start), 1), np.append(content.start[:-1], ALWAYS)
    entries = size[one] * size[other]
    position, factor = spans(factors.offset, entries), owners(starts(entries))
    filled = factors.values[position] != 0
    position, factor = position[filled], factor[filled]
    row, column = np.divmod(position - factors.offset[factor], size[other[factor]])
    first, second = first_label[one[factor]] + row, first_label[other[factor]] + column
    return Terms(ints(first), ints(second), factors.values[position])


def _rows(content: Content, forbidden: Ints) -> Constraints:
    """``forbidden`` has a row of two labels for each entry that is ruled out."""
    sizes, groups, needs = lengths(content.start), content.groups, content.needs
    one_hot = sizes != 2
    implied = np.column_stack([needs.label, needs.needed]).ravel()
    excluded = forbidden.ravel()
    blocks = [
        content.constraints,
        _linear_rows(starts(sizes[one_hot]), spans(content.start[:-1][one_hot], sizes[one_hot]), 1, 1, 1),
        _linear_rows(groups.start, groups.label, 1, -np.inf, 1),
        _linear_rows(
            np.arange(0, len(implied) + 1, 2), implied, np.tile([1, -1], len(needs.label)), -np.inf, 0
        ),
        _linear_rows(np.arange(0, len(excluded) + 1, 2), excluded, 1, -np.inf, 1),
    ]
    return join(blocks, NO_CONSTRAINTS)


def _binaries(content: Content, random: np.random.Generator | None) -> _Binaries:
    negated = np.zeros(content.start[-1], np.bool_)
    negated[content.start[:-1][lengths(content.start) == 2]] = True
    number = (~negated).cumsum() - ~negated
    if random is not None:
        number = random.permutation(np.count_nonzero(~negated))[number]
    return _Binaries(ints(np.append(number, ALWAYS)), np.append(negated, False))


def _polynomials(start: Array, terms: Terms, binaries: _Binaries) -> tuple[list[list[str]], Floats]:
    """Each list of terms as monomials in the binaries, with ``1 - x`` multiplied out, and its constant."""
    first, second = binaries.number[terms.first], binaries.number[terms.second]
    first_negated, second_negated = binaries.negated[terms.first], binaries.negated[terms.second]
    first_sign, second_sign, always = (
        1 - 2 * first_negated,
        1 - 2 * second_negated,
        np.full(len(first), ALWAYS),
    )
    one, other = (
        np.concatenate([first, first, always, always]),
        np.concatenate([second, always, second, always]),
    )
    signs = [
        first_sign * second_sign,
        first_sign * second_negated,
        first_negated * second_sign,
        first_negated * second_negated,
    ]
    weight = np.concatenate(signs) * np.tile(terms.weight, 4)
    low = np.where(one == other, ALWAYS, np.minimum(one, other))
    keys = np.column_stack([np.tile(owners(start), 4), low, np.maximum(one, other)])[weight != 0]
    keys, position = np.unique(keys, axis=0, return_inverse=True)
    weight = sums(position.ravel(), weight[weight != 0], len(keys))
    _check_whole(weight)
    fixed = keys[:, 2] == ALWAYS
    kept = ~fixed & (weight != 0)
    monomials = [
        f"{value:+.0f} x{one + 1} x{other + 1}" if one != ALWAYS else f"{value:+.0f} x{other + 1}"
        for value, (one, other) in zip(weight[kept].tolist(), keys[kept, 1:].tolist(), strict=True)
    ]
    bounds = keys[kept, 0].searchsorted(np.arange(len(start))).tolist()
    lists = [monomials[begin:end] for begin, end in pairwise(bounds)]
    return lists, sums(keys[fixed, 0], weight[fixed], len(lists))


def _check_whole(values: Floats) -> None:
    odd = values[(values != np.rint(values)) | (np.abs(values) >= EXACT)]
    if len(odd):
        raise InputError(f"an OPB file holds whole numbers below 2^53, not {odd[0]}")


def _row_lines(rows: Constraints, binaries: _Binaries) -> list[str]:
    """OPB has only ``>=`` and ``=``, so an upper limit is written negated."""
    equal, lines = rows.lower == rows.upper, []
    for sign, limit, wanted in (
        (1, rows.lower, np.isfinite(rows.lower)),
        (-1, rows.upper, np.isfinite(rows.upper) & ~equal),
    ):
        count = lengths(rows.start)[wanted]
        position = spans(rows.start[:-1][wanted], count)
        terms = Terms(rows.first[position], rows.second[position], sign * rows.weight[position])
        _check_whole(limit[wanted])
        lists, constant = _polynomials(starts(count), terms, binaries)
        for monomials, exact, rest in zip(lists, equal[wanted], sign * limit[wanted] - constant, strict=True):
            lines.append(f"{' '.join(monomials) or '+0 x1'} {'=' if exact else '>='} {int(rest)};")
    return lines


def write_opb(model: Model, path: AnyPath, seed: int | None = None) -> None:
    """Write a pairwise model with whole numbers as OPB. A ``seed`` shuffles the variables and the rows."""
    content, random = model.content(), None if seed is None else np.random.default_rng(seed)
    terms, binaries = join([content.terms, _table_terms(content)], NO_TERMS), _binaries(content, random)
    finite = np.isfinite(terms.weight)
    lines = _row_lines(_rows(content, np.column_stack([terms.first, terms.second])[~finite]), binaries)
    if random is not None:
        random.shuffle(lines)
    costs = terms._replace(weight=np.where(finite, terms.weight, 0))
    (monomials,), (constant,) = _polynomials(np.array([0, len(finite)]), costs, binaries)
    if constant:  # OPB has no constants, but a literal and its negation add up to 1
        monomials.append(f"{constant:+.0f} x1 {constant:+.0f} ~x1")
    header = f"* #variable= {max(binaries.number.max() + 1, 1)} #constraint= {len(lines)}"
    save(path, "\n".join([header, f"{model.sense}: {' '.join(monomials)};", *lines, ""]))
