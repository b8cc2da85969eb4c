"""Writing a model as a linear integer program, which HiGHS spells as MPS or LP.

A product of two binaries gets a column and three rows. A larger table gets a column for each entry, and the
rows of the local polytope. A named integer keeps a column of its own, and if only its value counts, no other.
"""

import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mapopt.arrays import Array, Floats, Mask, group, lengths, owners, reduce_lists, spans
from mapopt.errors import MAX_MAGNITUDE, InputError
from mapopt.formats import mip
from mapopt.formats.binary import Binaries, Program, binaries, program, without_tables
from mapopt.formats.tabulated import table_sizes
from mapopt.formats.units import Units
from mapopt.model import Model
from mapopt.model.numbers import EXACT, is_whole
from mapopt.model.storage import ALWAYS, Content

MAX_SPREAD = 1e9  # between costs; beyond it, multiplying out 1 - x would round the small ones away
_ROUNDING = 2.0**-50  # of a coefficient that was multiplied by a value, and is divided by it again
_KEYWORDS = r"m(in|ax)(imi[sz]e|imum)?|st|s\.t\.|subject|such|bounds?|bin(ary|aries)?|gen(erals?)?|integers?"
_RESERVED = rf"({_KEYWORDS}|semis?|sos|free|end|obj|name|objsense|marker|rhs_v|range)$|inf|nan"
_LEGAL = re.compile(rf"(?!{_RESERVED})[a-z_][\w.#()]{{0,200}}", re.IGNORECASE | re.ASCII)


class _Linear(NamedTuple):
    """``lower <= matrix @ x <= upper``, where row 0 is the objective. Every column is an integer."""

    matrix: Any
    lower: Floats
    upper: Floats
    least: Floats
    most: Floats
    rows: Array  # their names, or None
    columns: Array


def _integers(model: Model) -> dict[int, range]:
    """The values of each named variable whose labels are consecutive integers, and not a binary's."""
    (names, labels), sizes, found = model.naming(), lengths(model.start).tolist(), {}
    for index in sorted(names.values()):
        listed = labels.get(index, range(sizes[index]))
        if type(listed[0]) is int and abs(listed[0]) < EXACT / 2 and len(listed) <= mip.MAX_VALUES:
            values = range(listed[0], listed[0] + len(listed))
            if values != range(2) and (listed == values or listed == list(values)):
                found[index] = values
    return found


def _delicate(content: Content) -> Array:
    """The variables whose first label has a coefficient that must not be added to others."""
    terms, rows = content.terms.select(np.isfinite(content.terms.weight)), content.constraints
    size, inexact = np.abs(terms.weight), (rows.scale == 0).repeat(lengths(rows.start))
    huge = size > MAX_SPREAD * max(1.0, size.min(where=size > 0, initial=np.inf))
    huge &= not (size.sum() < EXACT and is_whole(size).all())
    labels = np.concatenate(
        [terms.first[huge], terms.second[huge], rows.first[inexact], rows.second[inexact]]
    )
    return np.isin(content.start[:-1], labels)


def _column_names(model: Model, start: Array, binary: Binaries) -> Array:
    names, labels = model.naming()
    name_of, label = {index: name for name, index in names.items()}, np.flatnonzero(~binary.negated[:-1])
    variable, whole, found = owners(start)[label], binary.negated[label - 1], []
    for index, position, alone in zip(
        variable.tolist(), (label - start[variable]).tolist(), whole, strict=True
    ):
        name, listed = name_of.get(index, f"x{index}"), labels.get(index)
        plain = alone and (listed is None or list(listed) == [0, 1])
        found.append(str(name) if plain else f"{name}_{listed[position] if listed else position}")
    return np.array(found, object)


def _linearised(rows: Program, columns: Array) -> _Linear:
    """``z = x y`` is ``z <= x``, ``z <= y`` and ``x + y - z <= 1``."""
    count, product, height = len(columns), rows.first != ALWAYS, len(rows.lower)
    pairs, which = np.unique(
        rows.first[product] * np.int64(count) + rows.second[product], return_inverse=True
    )
    column, width = rows.second.copy(), count + len(pairs)
    column[product] = count + which
    x, y, z = (_picking(each, width) for each in (*np.divmod(pairs, max(count, 1)), np.arange(count, width)))
    stated = sparse.coo_array((rows.weight, (rows.row, column)), (height, width))
    return _Linear(
        sparse.vstack([stated, z - x, z - y, x + y - z], format="csr"),
        np.append(rows.lower, np.full(3 * len(pairs), -np.inf)),
        np.append(rows.upper, np.repeat([0, 0, 1], len(pairs))),
        np.zeros(width),
        np.ones(width),
        np.full(height + 3 * len(pairs), None),
        np.append(columns, np.full(len(pairs), None)),
    )


def _picking(column: Array, width: int) -> Any:
    """The matrix with a 1 in each row, at these columns."""
    return sparse.csr_array((np.ones(len(column)), column, np.arange(len(column) + 1)), (len(column), width))


def _with_integers(
    linear: _Linear, values: list[range], names: list[str], first: Array, own: Array
) -> _Linear:
    """Add these integers, whose binaries start at ``first``, and are made one-hot by the rows ``own``."""
    least, size = np.array([(each.start, len(each)) for each in values]).T
    column, value, integer = spans(first, size), spans(least, size), np.arange(len(size)).repeat(size)
    (height, width), uses = linear.matrix.shape, linear.matrix[:, column].tocoo()
    others = uses.row != own[integer[uses.col]]
    row, label, weight = uses.row[others], uses.col[others], uses.data[others]
    keys, key = np.unique(row * np.int64(len(size)) + integer[label], return_inverse=True)
    (start, order), (row, user) = group(key, len(keys)), np.divmod(keys, len(size))
    ratio = (weight / np.where(value[label], value[label], np.nan))[order]
    low, high = (reduce_lists(extreme, ratio, start, 0.0) for extreme in (np.minimum, np.maximum))
    by_value = (high - low <= _ROUNDING * np.abs(high)) & (
        lengths(start) == np.bincount(integer, value != 0)[user]
    )
    linked = np.isin(np.arange(len(size)), user[~by_value])
    direct = sparse.coo_array((ratio[start[:-1]] * ~linked[user], (row, user)), (height, len(size)))
    links = sparse.coo_array((value, (integer, column)), (len(size), width))
    matrix = sparse.block_array(
        [[linear.matrix, direct], [links, -sparse.eye_array(len(size))]], format="csr"
    )
    matrix.data[np.isnan(matrix.data)] = 0.0
    rows = np.append(np.delete(np.arange(height), own[~linked]), height + np.flatnonzero(linked))
    columns = np.append(width + np.arange(len(size)), np.delete(np.arange(width), column[~linked[integer]]))
    return _Linear(
        matrix[rows][:, columns],
        np.append(linear.lower, np.zeros(len(size)))[rows],
        np.append(linear.upper, np.zeros(len(size)))[rows],
        np.append(linear.least, least)[columns],
        np.append(linear.most, least + size - 1)[columns],
        np.append(linear.rows, np.full(len(size), None))[rows],
        np.append(linear.columns, np.array(names, object))[columns],
    )


def _legal(names: Array, stem: str) -> list[str]:
    """The names that both formats allow and that occur once stay. The others become numbers."""
    uses = Counter(names.tolist())
    while any(re.fullmatch(rf"{stem}\d+", name) for name in uses if name):
        stem += "_"
    return [
        name if name and uses[name] == 1 and _LEGAL.fullmatch(name) else f"{stem}{at}"
        for at, name in enumerate(names)
    ]


def _spelt(linear: _Linear, constant: float, sense: str, suffix: str) -> str:
    """A range becomes two rows, since MPS would keep its width, rounded and without its sign."""
    import highspy

    lower, upper, lp = linear.lower, linear.upper, highspy.HighsLp()
    limited, ranged = (
        np.isfinite(lower) | np.isfinite(upper),
        np.isfinite(lower) & np.isfinite(upper) & (lower != upper),
    )
    matrix = linear.matrix[np.append(np.flatnonzero(limited), np.flatnonzero(ranged))].tocsc()
    matrix.eliminate_zeros()
    lp.num_row_, lp.num_col_ = matrix.shape
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = matrix.indptr, matrix.indices, matrix.data
    lp.row_lower_ = np.append(np.where(ranged, -np.inf, lower)[limited], lower[ranged])
    lp.row_upper_ = np.append(upper[limited], np.full(ranged.sum(), np.inf))
    lp.row_names_ = _legal(np.append(linear.rows[limited], np.full(ranged.sum(), None)), "r")
    lp.col_lower_, lp.col_upper_, lp.col_names_ = linear.least, linear.most, _legal(linear.columns, "z")
    lp.col_cost_, lp.offset_ = linear.matrix[[0]].toarray()[0], constant
    lp.sense_ = highspy.ObjSense.kMaximize if sense == "max" else highspy.ObjSense.kMinimize
    lp.integrality_ = [highspy.HighsVarType.kInteger] * lp.num_col_
    highs = mip.quiet_highs()
    highs.setOptionValue("infinite_bound", MAX_MAGNITUDE)
    if highs.passModel(lp) == highspy.HighsStatus.kError or highs.getNumNz() != matrix.nnz:
        raise InputError("MPS and LP files cannot hold a constraint's coefficient of 1e-12 or less in size")
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, f"model.{suffix}")
        highs.writeModel(str(draft))
        spelt = draft.read_text() if draft.exists() else ""
    if not spelt.lower().endswith(mip.LAST_WORD[suffix].lower() + "\n"):  # HiGHS does not notice a full disk
        raise InputError(f"cannot write it: there is no room for a draft in {tempfile.gettempdir()}")
    return spelt


def text(model: Model, suffix: str) -> str:
    content, integers = model.content(), _integers(model)
    if not model.variable_count:
        raise InputError("an MPS or LP file needs a variable")
    arity = lengths(content.factors.start)
    content = without_tables(
        content, (arity > 2) | ((arity == 2) & (table_sizes(content.start, content.factors) > 4))
    )
    split: Mask = (lengths(content.start) != 2) | _delicate(content)
    split[list(integers)] = True
    binary = binaries(content.start, split)
    rows = program(content, split, binary)
    linear = _linearised(rows, _column_names(model, content.start, binary))
    for name, row in model.constraint_names.items():
        linear.rows[1 + row] = str(name)
    if integers:
        names = {index: str(name) for name, index in model.naming()[0].items()}
        first = binary.number[content.start[list(integers)]]
        own = len(rows.lower) - split[::-1].cumsum()[::-1][list(integers)]
        linear = _with_integers(
            linear, list(integers.values()), [names[index] for index in integers], first, own
        )
    note = Units(ceiling=model.ceiling).comment("*" if suffix == "mps" else "\\")
    return "\n".join([*note, _spelt(linear, rows.constant[0], model.sense, suffix)])
