"""Weighted constraint problems in toulbar2's WCSP format, with cost functions given by their tuples.

A function is ``arity scope default count`` and that many tuples, each its labels and its cost. A negative
arity also makes its table the next shared one, and a count of ``-k`` stands for the k-th shared table.
"""

import math

import numpy as np

from mapopt.arrays import (
    Array,
    Floats,
    Ints,
    Mask,
    Offsets,
    group,
    lengths,
    offsets,
    owners,
    reduce_lists,
    spans,
    starts,
)
from mapopt.errors import MAX_ENTRIES, MAX_LABELS, MAX_VARIABLES, check_size
from mapopt.formats.files import Bytes
from mapopt.formats.tabulated import MAX_WRITTEN, table_sizes, tabulated
from mapopt.formats.tokens import Tokens, spell, spell_lines
from mapopt.formats.units import Units, whole_scale
from mapopt.jit import kernel
from mapopt.model import Model
from mapopt.model.storage import Factors

_MAX_SHARED_ARITY = 60  # numpy's arrays have 64 axes at most


@kernel
def _find_functions(value: Floats, head: Offsets) -> int:
    """From ``head[0]`` on, find each function's first token. Returns how many functions are whole."""
    for function in range(len(head) - 1):
        at = head[function]
        if at >= len(value) or not abs(value[at]) + 3 <= len(value) - at:
            return function
        arity = int(abs(value[at]))
        count = value[at + arity + 2]
        end = at + arity + 3 + (0.0 if count < 0 else count) * (arity + 1)
        if not end <= len(value) or count != np.floor(count) or arity != abs(value[at]):
            return function
        head[function + 1] = int(end)
    return len(head) - 1


@kernel
def _fill_tables(value: Floats, sizes: Ints, head: Offsets, offset: Offsets, tables: Floats) -> int:
    """Write the tuples of these functions into their tables. Returns the token of a bad label, or -1."""
    for function in range(len(head)):
        scope, arity = head[function] + 1, int(abs(value[head[function]]))
        at = scope + arity + 2
        for _ in range(int(value[at - 1])):
            entry = 0
            for position in range(arity):
                size, label = sizes[int(value[scope + position])], value[at + position]
                if not 0 <= label < size or label != int(label):
                    return at + position
                entry = entry * size + int(label)
            tables[offset[function] + entry] = value[at + arity]
            at += arity + 1
    return -1


def _refuse_global_function(tokens: Tokens) -> None:
    """After its scope, such a function has -1 and a keyword."""
    if tokens.at < len(tokens) and abs(tokens.value[tokens.at]) < len(tokens):
        word = tokens.at + int(abs(tokens.value[tokens.at])) + 2
        if tokens.is_word(word) and tokens.value[word - 1] == -1:
            raise tokens.error(f"the global cost function {tokens.shown(word)} is not supported; list tuples")


def _heads(tokens: Tokens, count: int) -> Offsets:
    head = np.full(min(count, len(tokens)) + 1, tokens.at, np.int64)
    found = _find_functions(tokens.value, head)
    if found < count:
        tokens.at = int(head[found])
        _refuse_global_function(tokens)
        word = tokens.at + tokens.numbers_left()
        raise tokens.unexpected(f"cost function {found} of {count} and its tuples", word)
    tokens.numbers(int(head[-1] - head[0]), "the cost functions")
    tokens.finish(f"{count} cost functions")
    return head[:-1]


def _add_functions(model: Model, tokens: Tokens, head: Offsets, top: float, units: Units) -> float:
    """Returns the sum of the functions' greatest costs below ``top``."""
    sizes, arity = lengths(model.start).astype(np.int32), offsets(np.abs(tokens.value[head]))
    scope, start = tokens.whole(spans(head + 1, arity), 0, len(sizes) - 1, "a variable"), starts(arity)
    default, count = tokens.value[head + arity + 1], tokens.value[head + arity + 2]
    own, shared = count >= 0, np.flatnonzero((tokens.value[head] < 0) & (count >= 0))
    tokens.require(-count <= len(shared), head + arity + 2, f"one of the {len(shared)} shared tables")
    with np.errstate(over="ignore"):
        entries = reduce_lists(np.multiply, sizes[scope].astype(float), start, 1.0)
    tokens.check_size(entries[own].sum(), MAX_ENTRIES, "table entries")
    offset = starts(offsets(np.where(own, entries, 0)))
    tables = default.repeat(lengths(offset))
    stray = _fill_tables(tokens.value, sizes, head[own], offset[:-1][own], tables)
    if stray >= 0:
        raise tokens.unexpected("one of the variable's labels", stray)
    greatest = reduce_lists(np.maximum, tables, offset, 0.0)
    if greatest.max(initial=0.0) >= top:
        forbidden = np.flatnonzero(tables >= top)
        tables[forbidden] = 0.0
        greatest = reduce_lists(np.maximum, tables, offset, 0.0)
        tables[forbidden] = math.inf
    units.restore(tables)
    model.adopt(Factors(starts(arity[own]), scope[own.repeat(arity)], offset[:-1][own], tables))
    bounds, order = group(offsets(-count[~own] - 1), len(shared))
    for table in np.flatnonzero(lengths(bounds)).tolist():
        source, users = shared[table], np.flatnonzero(~own)[order[bounds[table] : bounds[table + 1]]]
        shape, what = (
            sizes[scope[start[source] : start[source + 1]]],
            f"a scope that fits shared table {table + 1}",
        )
        tokens.require(arity[users] == len(shape), head[users], what)
        tokens.check_size(len(shape), _MAX_SHARED_ARITY, "variables of a shared table")
        scopes = scope[start[users, np.newaxis] + np.arange(len(shape))]
        tokens.require((sizes[scopes] == shape).all(axis=1), head[users], what)
        model.add_factors(scopes, tables[offset[source] : offset[source + 1]].reshape(shape))
    return float(greatest.sum() + greatest[shared] @ lengths(bounds))


def read(data: Bytes, _sense: str | None) -> Model:
    """``name variables largest functions top``, the numbers of labels, and the functions."""
    tokens = Tokens(data)
    while tokens.is_word(tokens.line_end(tokens.at)):  # a title above the line with the name
        tokens.at = tokens.line_end(tokens.at)
    tokens.at = max(tokens.line_end(tokens.at) - 4 if tokens.is_word(tokens.at + 1) else 0, tokens.at + 1)
    variables = tokens.count("variables", MAX_VARIABLES)
    tokens.count("labels of the largest variable", MAX_LABELS)
    functions, top = tokens.count("cost functions", MAX_ENTRIES), tokens.numbers(1, "the sizes", math.inf)[0]
    units = Units.of(data)
    model = Model(units.sense("min"))
    model.add_variables(tokens.integers(variables, 1, MAX_LABELS, "label count"))
    if _add_functions(model, tokens, _heads(tokens, functions), top, units) >= top:
        if model.sense == "max":
            raise tokens.error("the costs can reach top, which the note in the file's name rules out", 0)
        units = units._replace(ceiling=float(top / units.scale + units.offset))
    return units.complete(model)


def _commonest(costs: Floats, start: Offsets) -> Floats:
    """The cost that each table has most often, and of several such the least."""
    levels, level = np.unique(costs, return_inverse=True)
    keys, uses = np.unique(owners(start) * np.int64(len(levels)) + level, return_counts=True)
    table, level = np.divmod(keys, len(levels))
    first = table.searchsorted(np.arange(len(start)))
    level[uses < reduce_lists(np.maximum, uses, first, 0)[table]] = len(levels)
    return levels[reduce_lists(np.minimum, level, first, 0)]


def _sharing(factors: Factors, sizes: Offsets, table: Array) -> tuple[Mask, Offsets]:
    """Which factors declare a shared table, and the number from 1 of that which each other one uses, or 0."""
    arity = lengths(factors.start)
    users = np.flatnonzero((np.bincount(table)[table] > 1) & (arity > 1) & (arity <= _MAX_SHARED_ARITY))
    first, kind = users[:0], table[users]
    for position in range(arity[users].max(initial=0)):  # one table may serve in several shapes
        size = sizes[factors.scope.take(factors.start[users] + position, mode="clip")]
        keys = kind * (sizes.max() + 1) + size * (position < arity[users])
        _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    declares, used = np.zeros(len(table), np.bool_), np.zeros(len(table), np.int64)
    declares[users[first]] = True
    used[users] = declares.cumsum()[users[first]][kind]
    return declares, used * ~declares


def _functions(factors: Factors, sizes: Offsets, costs: Floats, start: Offsets, table: Array) -> list[str]:
    """A line for each function, and one for each of its entries that does not have its default cost."""
    arity, default = lengths(factors.start), _commonest(costs, start)[table]
    declares, used = _sharing(factors, sizes, table)
    entries = lengths(start)[table] * (used == 0)
    factor, place = owners(starts(entries)), spans(start[table], entries)
    listed = costs[place] != default[factor]
    factor, place = factor[listed], place[listed]
    count = np.bincount(factor, minlength=len(table))
    widths, head = (arity + 1).repeat(count + 1), starts(count + 1)[:-1]
    widths[head] += 2
    line = starts(widths)
    numbers, first, last = np.empty(line[-1], np.int64), line[head], np.delete(line[1:], head) - 1
    numbers[first], numbers[spans(first + 1, arity)] = np.where(declares, -arity, arity), factors.scope
    numbers[first + arity + 1], numbers[first + arity + 2] = default, count - used
    numbers[last], entry = costs[place], place - start[table[factor]]
    for back in range(1, arity.max(initial=0) + 1):
        reaching = arity[factor] >= back
        factor, last, entry = factor[reaching], last[reaching], entry[reaching]
        entry, numbers[last - back] = np.divmod(entry, sizes[factors.scope[factors.start[factor + 1] - back]])
    return spell_lines(numbers, widths)


def _whole_tables(model: Model, factors: Factors) -> tuple[Floats, Offsets, Array, Units, float]:
    """The distinct tables as whole costs from 0, their starts, each factor's table, the units, and top."""
    entries, sign = table_sizes(model.start, factors), 1 if model.sense == "min" else -1
    keys, table = np.unique(np.column_stack([factors.offset, entries]), axis=0, return_inverse=True)
    check_size(keys[:, 1].sum(), MAX_WRITTEN, "table entries")
    costs, start, table = sign * factors.values[spans(*keys.T)], starts(keys[:, 1]), table.ravel()
    finite = np.where(costs < math.inf, costs, 0.0)
    low, high = (reduce_lists(extreme, finite, start, 0.0) for extreme in (np.minimum, np.maximum))
    scale = whole_scale(finite, float((high.clip(min=0) - low.clip(max=0))[table].sum()))
    low, high = np.rint(scale * low.clip(max=0)), np.rint(scale * high)
    units = Units(sign * scale, sign * low[table].sum() / scale + 0.0)
    top = min((high - low)[table].sum() + 1, max(0, np.ceil((model.ceiling - units.offset) * scale)))
    return np.minimum(np.rint(scale * costs) - low.repeat(lengths(start)), top), start, table, units, top


def text(model: Model) -> str:
    factors, sizes = tabulated(model), lengths(model.start)
    costs, start, table, units, top = _whole_tables(model, factors)
    name = "model" if units == Units() else units.word()
    header = f"{name} {len(sizes)} {sizes.max(initial=0)} {len(table)} {top:.0f}"
    return "\n".join([header, spell(sizes), *_functions(factors, sizes, costs, start, table), ""])
