"""Check a certificate in exact arithmetic, with no code of the solver.

The cost is a sum of tables, in each of which a solution takes exactly one cell. Three steps keep that
sum at or below the cost of every feasible solution, whatever numbers the certificate gives:

1. move cost between two tables, by what both know of the solution;
2. add a non-negative multiple of a valid inequality ``sum of weight * [cell] <= 0``;
3. strike out cells that no feasible solution takes.

The tables' least cells then add up to a bound. Each number becomes a Python integer, times a power of two.
"""

import hashlib
import itertools
import json
import math
import sys
from fractions import Fraction
from functools import cache
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapopt.errors import MAX_ENTRIES, InputError, check_size
from mapopt.model import Model
from mapopt.model.storage import ROW_TOLERANCE, Content

FORMAT, VERSION = "mapopt certificate", 1
INFEASIBLE = "infeasible"  # in place of a bound

Array = NDArray[Any]
Document = dict[str, Any]
Exact = Fraction | float  # a float only when infinite
Terms = tuple[Array, Array, Array]  # of inequalities: the row, cell and weight of each


class Verdict(NamedTuple):
    """True if the claim is proved. ``bound`` is exactly what the file proves, or None if it is invalid."""

    proved: bool
    message: str
    bound: Exact | None = None

    def __bool__(self) -> bool:
        return self.proved


class InvalidProofError(Exception):
    """A step of the certificate does not hold for this model."""


def verify(model: Model, path: str | PathLike[str]) -> Verdict:
    """Check that the file proves its claim about this model. An unreadable file raises ``InputError``."""
    if not isinstance(model, Model):
        raise InputError(f"expected a Model, not {type(model).__name__}; mapopt.read makes one from a file")
    try:
        with open(path, encoding="utf-8") as file:
            document = json.load(file)
        if (document["format"], document["version"]) != (FORMAT, VERSION):
            raise ValueError(f"it is version {document['version']!r} of {document['format']!r}")
        return _judge(model, document)
    except InvalidProofError as error:
        return Verdict(False, f"Not proved: {error}.")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}", str(path)) from None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"cannot read it as version {VERSION} of a {FORMAT}: {cause}", str(path)) from None


def _judge(model: Model, document: Document) -> Verdict:
    sign, claim = (1 if model.sense == "min" else -1), document["claim"]
    claimed = math.inf if claim["bound"] == INFEASIBLE else sign * Fraction(_reals([claim["bound"]])[0])
    _require(document["model"] == digest(model), "the certificate is for another model")
    _require(claim["sense"] == model.sense, "the claim has the wrong sense")
    bound = least_cost(model.content(), sign, document)
    side = "at least" if sign == 1 else "at most"
    words = "the model is infeasible" if claimed == math.inf else f"the objective is {side} {claim['bound']}"
    if bound >= claimed:
        return Verdict(True, f"Proved: {words}.", sign * bound)
    return Verdict(False, f"Not proved that {words}, only {side} {sign * round_down(bound)}.", sign * bound)


def digest(model: Model) -> str:
    start, *blocks = model.content()
    state = hashlib.sha256(model.sense.encode())
    for array in itertools.chain([start], *blocks):
        state.update(len(array).to_bytes(8, "little") + np.asarray(array, "<f8").tobytes())
    return state.hexdigest()


def round_down(value: Exact) -> float:
    near = float(min(max(value, -sys.float_info.max), sys.float_info.max))
    return math.nextafter(near, -math.inf) if near > value else near


def least_cost(content: Content, sign: int, proof: Document) -> Exact:
    """The lower bound on ``sign`` times the objective that a certificate proves."""
    tables = Tables(content, proof["edges"], proof["clusters"])
    cell, value = tables.costs(content, sign)
    tables.alive[cell[value == np.inf]] = False
    cell, value = cell[value < np.inf], value[value < np.inf]
    messages, multipliers = _reals(proof["messages"]), _reals(proof["multipliers"])
    step = _reals([proof["step"]])
    numbers = [value, messages, multipliers, step, *content.constraints[3:6], np.array([ROW_TOLERANCE])]
    bits = 53 - min(int(np.frexp(part)[1].min(initial=1)) for part in numbers)
    given = np.zeros(len(tables.alive), object)  # costs are in units of 2^(-2 bits), as products are
    np.add.at(given, cell, _whole(value, 2 * bits))

    row, cell, weight = _model_rows(content, tables, bits)
    count = 2 * len(content.constraints.lower) + len(content.groups.start) - 1 + len(content.needs.label)
    cuts = _cut_rows(content, tables, proof["cuts"], (row, cell, weight), count, 1 << bits)
    row, cell, weight = _joined([(row, cell, weight), cuts])
    multiplier = np.zeros(count + len(proof["cuts"]), object)
    rows = _indices(proof["rows"], len(multiplier))
    _require(len(rows) == len(multipliers) and (multipliers >= 0).all(), "a multiplier is absent or negative")
    _require(len(messages) == tables.slots, "the messages do not fit the tables")
    multiplier[rows] = _whole(multipliers, bits)

    cost, message = given.copy(), _whole(messages, 2 * bits)
    np.subtract.at(cost, tables.sender[0], message[tables.sender[1]])
    np.add.at(cost, tables.receiver[0], message[tables.receiver[1]])
    np.add.at(cost, cell, multiplier[row] * weight)
    if not tables.propagate((row, cell, weight)):
        return math.inf
    bound = tables.total(np.minimum, cost)
    if bound > tables.total(np.maximum, given):
        return math.inf
    if (unit := _whole(step, 2 * bits)[0]) > 0:
        # Less its constant, a solution's cost is within `error` of a multiple of the step.
        constant, given[tables.always] = given[tables.always], 0
        error = tables.total(np.maximum, np.minimum(given % unit, -given % unit))
        bound = max(bound, constant - (constant + error - bound) // unit * unit - error)
    return Fraction(bound, 1 << 2 * bits)


class Tables:
    """The cells of the variables, then of a constant, the edges, the larger factors and the clusters.

    A label is its own cell. The constant is one more variable, with the labels ``always`` and ``never``.
    A slot is one value of what two tables both know. ``sender`` and ``receiver`` list cells and their slots.
    """

    sender: tuple[Array, Array]
    receiver: tuple[Array, Array]

    def __init__(self, content: Content, edges: Any, clusters: Any) -> None:
        self.variables, self.always = len(content.start) - 1, int(content.start[-1])
        self.never = self.always + 1
        self.start = np.append(content.start, self.always + 2)
        self.size = np.diff(self.start)
        self.owner = _owners(self.size)
        low, high = _indices(edges[0], self.variables), _indices(edges[1], self.variables)
        self.keys = low * len(self.size) + high
        _require((low < high).all() and (np.diff(self.keys) > 0).all(), "the edges are out of order")
        larger = content.factors.select(np.diff(content.factors.start) > 2)
        arity = np.append(np.full(len(low), 2), np.diff(larger.start))
        self._link_scopes(arity, np.append(np.column_stack([low, high]), larger.scope))
        senders, receivers, sizes = [self.sender], [self.receiver], [self.size, np.diff(self.first)]
        self.count = int(self.first[-1])
        for cluster in clusters:
            sizes.append(np.array([self._link_cluster(cluster, senders, receivers)]))
        self.sender, self.receiver = _joined(senders), _joined(receivers)
        self.table = _owners(np.concatenate(sizes))
        self.alive = np.arange(self.count) != self.never

    def _link_scopes(self, arity: Array, scope: Array) -> None:
        """A table over whole variables sends to each label of each. Its last variable changes fastest."""
        width, end, stride = self.size[scope], arity.cumsum(), np.ones(len(scope), np.int64)
        for back in range(1, arity.max(initial=0)):
            place = end[arity > back] - back
            stride[place - 1] = stride[place] * width[place]
        size = (stride * width)[end - arity]
        check_size(size.sum(), MAX_ENTRIES, "cells")
        self.first, self.slot = self.start[-1] + _starts(size), _starts(width)
        self.slots, table = int(self.slot[-1]), _owners(arity)
        link, place = _owners(size[table]), _places(size[table])
        self.sender = self.first[table][link] + place, self.slot[link] + place // stride[link] % width[link]
        self.receiver = self.start[scope].repeat(width) + _places(width), np.arange(self.slots)

    def _link_cluster(self, cluster: Document, senders: list[Any], receivers: list[Any]) -> int:
        """A cluster has a cell for each joint state, and sends to each pair of states of each side."""
        variables, groups = _indices(cluster["variables"], self.variables), cluster["states"]
        labels = [np.arange(self.start[each], self.start[each + 1]) for each in variables]
        states = [_indices(each, len(each)) for each in groups] or [each - each[0] for each in labels]
        _require([*map(len, states)] == [*map(len, labels)], "a cluster needs a state for each label")
        shape = [int(each.max()) + 1 for each in states]
        check_size(self.count + math.prod(shape), MAX_ENTRIES, "cells")
        joint = np.indices(shape).reshape(len(shape), -1)
        for i, j in (_indices(side, len(shape)) for side in cluster["sides"]):
            _require(variables[i] != variables[j], "a cluster's side needs two variables")
            x, y = np.indices((len(labels[i]), len(labels[j]))).reshape(2, -1)
            cells = self.cells(labels[i][x], labels[j][y])
            receivers.append((cells, self.slots + states[i][x] * shape[j] + states[j][y]))
            senders.append(
                (self.count + np.arange(joint[i].size), self.slots + joint[i] * shape[j] + joint[j])
            )
            self.slots += shape[i] * shape[j]
        self.count += math.prod(shape)
        return math.prod(shape)

    def cells(self, first: Array, second: Array, required: bool = True) -> Array:
        """The cell that is taken exactly when both labels are; -1 is a label that always is.

        Where the edge is not listed and not ``required``, this gives ``always``.
        """
        first, second = (np.where(each < 0, self.always, each).astype(np.int64) for each in (first, second))
        low, high = np.minimum(first, second), np.maximum(first, second)
        cell = np.where((high == self.always) | (high == low), low, self.never)
        paired = (high < self.always) & (self.owner[low] != self.owner[high])
        low, high = low[paired], high[paired]
        one, other = self.owner[low], self.owner[high]
        edge = np.searchsorted(self.keys, key := one * len(self.size) + other)
        listed = np.append(self.keys, -1)[edge] == key
        _require(listed.all() or not required, "an edge is not listed")
        place = (low - self.start[one]) * self.size[other] + high - self.start[other]
        cell[paired] = np.where(listed, self.first[edge] + place, self.always)
        return cell

    def costs(self, content: Content, sign: float) -> tuple[Array, Array]:
        """The cell and the cost of each of the model's terms and table entries."""
        terms, factors, arity = content.terms, content.factors, np.diff(content.factors.start)
        scope, width = np.append(factors.scope, [0, 0]), np.append(self.size[:-1], 1)
        one, other = (np.where(arity > k, scope[factors.start[:-1] + k], self.variables) for k in (0, 1))
        one, other = one[arity <= 2], other[arity <= 2]
        small, large = width[one] * width[other], np.diff(self.first[len(self.keys) :])
        x, y = np.divmod(_places(small), width[other].repeat(small))
        cells = self.cells(self.start[one].repeat(small) + x, self.start[other].repeat(small) + y)
        size, offset = (
            np.append(small, large),
            np.append(factors.offset[arity <= 2], factors.offset[arity > 2]),
        )
        parts = [self.cells(terms.first, terms.second), cells, np.arange(*self.first[[len(self.keys), -1]])]
        entries = factors.values[offset.repeat(size) + _places(size)]
        return np.concatenate(parts), sign * np.append(terms.weight, entries)

    def propagate(self, terms: Terms) -> bool:
        """Strike out cells until nothing changes. Returns whether each table still has one."""
        before = -1
        while before != (before := self.alive.sum()):
            for (cell, slot), (other, its_slot) in itertools.permutations([self.sender, self.receiver]):
                supported = np.bincount(its_slot[self.alive[other]], minlength=self.slots) > 0
                self.alive[cell[~supported[slot]]] = False
            self._strike_by_rows(*(part[self.alive[terms[1]]] for part in terms))
        return bool(self._live_counts().all())

    def _strike_by_rows(self, row: Array, cell: Array, weight: Array) -> None:
        """Strike out each cell that breaks a row even when every other table takes its least weight."""
        table, live = self.table[cell], self._live_counts()
        head = _heads(row * len(live) + table)  # of each table's part of each row
        length = np.diff(head, append=len(row))
        least = np.minimum.reduceat(weight, head)
        least[(length < live[table[head]]) & (least > 0)] = 0  # the weight of the cells with no term
        total = np.zeros(row.max(initial=0) + 1, object)
        np.add.at(total, row[head], least)
        room = least - total[row[head]]
        self.alive[cell[weight > room.repeat(length)]] = False
        forced = room < 0  # such a part strikes out the cells with no term
        spared = np.bincount(cell[forced.repeat(length)], minlength=self.count)
        self.alive &= spared == np.bincount(table[head][forced], minlength=len(live))[self.table]

    def _live_counts(self) -> Array:
        return np.bincount(self.table[self.alive], minlength=self.table[-1] + 1)

    def total(self, extreme: np.ufunc, values: Array) -> int:
        """The sum over the tables of the least or greatest value of a live cell."""
        return int(extreme.reduceat(values[self.alive], _heads(self.table[self.alive])).sum())

    def merged(self, parts: list[Terms]) -> Terms:
        """One term for each row and cell, in order. A binary's first label becomes 1 less its second."""
        row, cell, weight = _joined(parts)
        flip = np.isin(cell, self.start[:-2][self.size[:-1] == 2])
        keys = np.append(row * self.count + cell + flip, row[flip] * self.count + self.always)
        weight, order = np.append(np.where(flip, -weight, weight), weight[flip]), keys.argsort(kind="stable")
        head = _heads(keys[order])
        row, cell = np.divmod(keys[order][head], self.count)
        return row, cell, np.add.reduceat(weight[order], head)


def _model_rows(content: Content, tables: Tables, bits: int) -> Terms:
    """The constraints' upper limits, their lower limits, the conflicts, then the implications."""
    constraints, groups, needs, one = content.constraints, content.groups, content.needs, 1 << bits
    count, row = len(constraints.lower), _owners(np.diff(constraints.start))
    cell, weight = tables.cells(constraints.first, constraints.second), _whole(constraints.weight, bits)
    slack = np.zeros(count, object)
    np.add.at(slack, row, np.abs(weight) * (constraints.scale == 0)[row])
    slack = -(-slack * _whole(np.array([ROW_TOLERANCE]), bits) // one)
    parts = []
    for first, side, limit in (0, 1, constraints.upper), (count, -1, constraints.lower):
        finite = np.isfinite(limit)
        parts.append((first + row[finite[row]], cell[finite[row]], side * weight[finite[row]]))
        room = side * _whole(limit[finite], bits) + slack[finite]
        parts.append(_terms(first + np.flatnonzero(finite), tables.always, -room))
    group = 2 * count + np.arange(len(groups.start) - 1)
    need = 2 * count + len(group) + np.arange(len(needs.label))
    parts += [
        _terms(group.repeat(np.diff(groups.start)), groups.label, one),
        _terms(group, tables.always, -one),
    ]
    return tables.merged([*parts, _terms(need, needs.label, one), _terms(need, needs.needed, -one)])


def _cut_rows(content: Content, tables: Tables, cuts: Any, rows: Terms, count: int, one: int) -> Terms:
    """The inequality of each cut, built from its description. They follow the model's ``count`` rows."""
    parts, conflicts = [_terms([], [], 0)], list[tuple[int, int]]()
    for row, cut in enumerate(cuts, count):
        kind, labels = cut["kind"], _indices(cut["labels"], tables.always)
        if kind == "clique":
            conflicts += itertools.combinations(labels.tolist(), 2)
            cell, weight, limit = labels, one, 1
        elif kind == "odd-cycle":
            conflicts += zip(labels.tolist(), np.roll(labels, 1).tolist(), strict=True)
            cell, weight, limit = labels, one, len(labels) // 2
        elif kind == "cycle":
            cell, weight, limit = _cycle(tables, labels, _indices(cut["differs"], 2), one)
        else:
            _require(kind == "product" and len(labels) == 1, "a cut is of no known kind")
            terms = slice(*np.searchsorted(rows[0], _indices([cut["row"]], count) + np.arange(2)))
            partners = _indices(cut["partners"], tables.variables)
            cell, weight, limit = _product(tables, labels, partners, rows[1][terms], rows[2][terms])
        parts += [_terms(row, cell, weight), _terms([row], tables.always, -limit * one)]
    _require_conflicts(content, tables, conflicts)
    return tables.merged(parts)


def _cycle(tables: Tables, labels: Array, differs: Array, one: int) -> tuple[Array, Any, int]:
    """Round a ring, "taken" changes an even number of times, so an odd pattern of changes fails somewhere."""
    _require(len(differs) == len(labels) and differs.sum() % 2, "a cycle needs an odd pattern")
    here, there = np.append(labels, np.roll(labels, -1)), np.append(np.roll(labels, -1), labels)
    size = tables.size[tables.owner[there]]
    other, step = tables.start[tables.owner[there]].repeat(size) + _places(size), _owners(size)
    other, step = other[other != there[step]], step[other != there[step]]
    weight = (2 * differs[step % len(labels)] - 1).astype(object) * one
    return tables.cells(here[step], other), weight, int(differs.sum()) - 1


def _product(
    tables: Tables, label: Array, partners: Array, cell: Array, weight: Array
) -> tuple[Array, Any, int]:
    """A row times a label. Terms outside the ``partners`` give way to their least values."""
    kept = np.isin(tables.table[cell], [*partners, *tables.owner[label], tables.variables])
    cells = tables.cells(label.repeat(len(cell)), np.where(kept, cell, tables.always))
    return cells, np.where(kept, weight, np.minimum(weight, 0)), 0


def _require_conflicts(content: Content, tables: Tables, pairs: list[tuple[int, int]]) -> None:
    """Two labels conflict if their cell is forbidden, they share a group, or one needs the other's twin."""
    if not pairs:
        return
    groups, (label, needed) = content.groups, content.needs
    binary = tables.size[tables.owner[needed]] == 2
    twin = 2 * tables.start[tables.owner[needed]] + 1 - needed
    members = np.append(groups.label, np.column_stack([label, twin])[binary])
    group = _owners(np.append(np.diff(groups.start), np.full(binary.sum(), 2)))[members.argsort()]
    start = _starts(np.bincount(members, minlength=tables.always))
    groups_of = cache(lambda label: frozenset(group[start[label] : start[label + 1]].tolist()))
    first, second = np.array(pairs).T
    possible = tables.alive[tables.cells(first, second, required=False)]
    for one, other in set(itertools.compress(pairs, possible)):
        if one == other or groups_of(one).isdisjoint(groups_of(other)):
            raise InvalidProofError(f"labels {one} and {other} do not conflict")


def _require(condition: Any, failure: str) -> None:
    if not condition:
        raise InvalidProofError(failure)


def _indices(values: Any, limit: int) -> Array:
    if not set(map(type, values)) <= {int}:
        raise TypeError("an index is not a whole number")
    _require(min(values, default=0) >= 0 and max(values, default=-1) < limit, "an index is out of range")
    return np.array(values, np.int64)


def _reals(values: Any) -> Array:
    if not set(map(type, values)) <= {int, float} or not np.isfinite(array := np.array(values, float)).all():
        raise TypeError("a number is not finite")
    if array.tolist() != values:
        raise TypeError("a number has more digits than a float")
    return array


def _whole(values: Array, bits: int) -> Array:
    """Exactly ``values * 2^bits``, as Python integers."""
    fraction, exponent = np.frexp(values)
    return (fraction * 2.0**53).astype(np.int64).astype(object) << (exponent + (bits - 53)).astype(object)


def _terms(row: Any, cell: Any, weight: Any) -> Any:
    return np.broadcast_arrays(
        np.asarray(row, np.int64), np.asarray(cell, np.int64), np.array(weight, object)
    )


def _joined(parts: list[Any]) -> Any:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _starts(lengths: Array) -> Array:
    return np.append(0, lengths.cumsum())


def _owners(lengths: Array) -> Array:
    return np.arange(len(lengths)).repeat(lengths)


def _places(lengths: Array) -> Array:
    """Each position's place in its own list."""
    return np.arange(lengths.sum()) - _starts(lengths)[:-1].repeat(lengths)


def _heads(keys: Array) -> Array:
    """Where each run of equal keys starts."""
    return np.flatnonzero(np.diff(keys, prepend=-1))
