"""Weighted constraint problems in toulbar2's WCSP format, with cost functions given by their tuples.

A function is ``arity scope default count`` and that many tuples, each its labels and its cost. A negative
arity also makes its table the next shared one, and a count of ``-k`` stands for the k-th shared table.
"""

import math

import numpy as np

from mapopt.arrays import Floats, Ints, Offsets, group, lengths, offsets, reduce_lists, spans, starts
from mapopt.errors import MAX_ENTRIES, MAX_LABELS, MAX_VARIABLES
from mapopt.formats.files import Bytes
from mapopt.formats.tokens import Tokens
from mapopt.jit import kernel
from mapopt.model import Model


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


def _heads(tokens: Tokens, count: int) -> Offsets:
    head = np.full(min(count, len(tokens)) + 1, tokens.at, np.int64)
    found = _find_functions(tokens.value, head)
    if found < count:
        tokens.at = int(head[found])
        word = tokens.at + tokens.numbers_left()
        if word < tokens.line_end(tokens.at) and tokens.value[word - 1] == -1:
            raise tokens.error(
                f"the global cost function {tokens.text(word)!r} is not supported; list tuples"
            )
        raise tokens.unexpected(f"cost function {found} of {count} and its tuples", word)
    tokens.numbers(int(head[-1] - head[0]), "the cost functions")
    tokens.finish(f"{count} cost functions")
    return head[:-1]


def _add_functions(model: Model, tokens: Tokens, head: Offsets, top: float) -> None:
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
    tables[tables >= top] = math.inf
    model.add_ragged_factors(arity[own], scope[own.repeat(arity)], tables)
    bounds, order = group(offsets(-count[~own] - 1), len(shared))
    for table in np.flatnonzero(lengths(bounds)).tolist():
        source, users = shared[table], np.flatnonzero(~own)[order[bounds[table] : bounds[table + 1]]]
        shape, what = (
            sizes[scope[start[source] : start[source + 1]]],
            f"a scope that fits shared table {table + 1}",
        )
        tokens.require(arity[users] == len(shape), head[users], what)
        scopes = scope[start[users, np.newaxis] + np.arange(len(shape))]
        tokens.require((sizes[scopes] == shape).all(axis=1), head[users], what)
        model.add_factors(scopes, tables[offset[source] : offset[source + 1]].reshape(shape))


def read(data: Bytes, _sense: str | None) -> Model:
    """``name variables largest functions top``, the numbers of labels, and the functions."""
    tokens = Tokens(data)
    while tokens.is_word(tokens.line_end(tokens.at)):  # a title above the line with the name
        tokens.at = tokens.line_end(tokens.at)
    tokens.at = max(tokens.line_end(tokens.at) - 4 if tokens.is_word(tokens.at + 1) else 0, tokens.at + 1)
    variables = tokens.count("variables", MAX_VARIABLES)
    tokens.count("labels of the largest variable", MAX_LABELS)
    functions, top = tokens.count("cost functions", MAX_ENTRIES), tokens.numbers(1, "the sizes", math.inf)[0]
    model = Model("min")
    model.add_variables(tokens.integers(variables, 1, MAX_LABELS, "label count"))
    _add_functions(model, tokens, _heads(tokens, functions), top)
    return model
