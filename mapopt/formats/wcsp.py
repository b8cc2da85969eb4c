"""Weighted constraint problems in toulbar2's WCSP format, with cost functions given by their tuples.

A function is ``arity scope default count`` and that many tuples, each its labels and its cost. A negative
arity also makes its table the next shared one, and a count of ``-k`` stands for the k-th shared table.
"""

import math
from itertools import pairwise

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Offsets, group, lengths, offsets, reduce_lists, spans, starts
from mapopt.errors import MAX_ENTRIES, MAX_LABELS, MAX_VARIABLES, check_size
from mapopt.formats.files import Bytes
from mapopt.formats.tabulated import MAX_WRITTEN, table_sizes, tabulated
from mapopt.formats.tokens import Tokens, spell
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
    forbidden = tables >= top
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


def _tuples(table: Floats, shape: list[int]) -> tuple[float, list[str]]:
    """The commonest cost, and a line for each entry that has another."""
    costs, uses = np.unique(table, return_counts=True)
    entry = np.flatnonzero(table != costs[uses.argmax()])
    columns = [entry // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]
    rows = np.column_stack([*columns, table[entry].astype(np.int64)]).tolist()
    return costs[uses.argmax()], [" ".join(map(str, row)) for row in rows]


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
    name, uses = "model" if units == Units() else units.word(), np.bincount(table)
    lines = [f"{name} {len(sizes)} {sizes.max(initial=0)} {len(table)} {top:.0f}", spell(sizes)]
    shared: dict[tuple[int, ...], str] = {}  # for a table and its shape, the default and the count
    for own, (first, end) in zip(table.tolist(), pairwise(factors.start.tolist()), strict=True):
        scope, shape = factors.scope[first:end], sizes[factors.scope[first:end]].tolist()
        if (own, *shape) in shared:
            lines.append(f"{len(scope)} {spell(scope)} {shared[own, *shape]}")
            continue
        default, tuples = _tuples(costs[start[own] : start[own + 1]], shape)
        sharing = uses[own] > 1 and 1 < len(scope) <= _MAX_SHARED_ARITY
        if sharing:
            shared[own, *shape] = f"{default:.0f} {-len(shared) - 1}"
        lines += [
            f"{spell([-len(scope) if sharing else len(scope), *scope])} {default:.0f} {len(tuples)}",
            *tuples,
        ]
    return "\n".join([*lines, ""])
