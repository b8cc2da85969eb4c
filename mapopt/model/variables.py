"""Handles on a model's variables, one at a time or in bulk."""

from __future__ import annotations

import reprlib
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mapopt.arrays import Ints, Offsets, floats, ints
from mapopt.errors import InputError
from mapopt.model.expressions import Constraint, Expression
from mapopt.model.numbers import indices, numbers
from mapopt.model.storage import ALWAYS, Terms

if TYPE_CHECKING:
    from mapopt.model.model import Model


def node_terms(label: ArrayLike, weight: ArrayLike) -> Terms:
    return Terms(ints(label), np.full(np.size(label), ALWAYS, np.int32), floats(weight))


class Variable(Expression):
    """One variable. ``variable[label]`` is 1 when it takes that label and 0 otherwise.

    Where the labels are numbers, as a binary's 0 and 1 are, the variable itself stands for its value.
    """

    __hash__ = Expression.__hash__
    __iter__ = None  # indexing is by label, so Python must not iterate by counting

    def __init__(self, model: Model, index: int, first_label: int, labels: Sequence[Hashable]) -> None:
        self.model, self.index, self.labels = model, index, labels
        self._first_label = first_label

    @cached_property
    def _parts(self) -> tuple[Terms]:  # type: ignore[override]
        if not all(isinstance(label, Real) for label in self.labels):
            raise InputError(f"this variable's labels are not numbers: write variable[{self.labels[0]!r}]")
        values = numbers(self.labels, "labels")  # type: ignore[arg-type]
        counted = np.flatnonzero(values)
        return (node_terms(self._first_label + counted, values[counted]),)

    @property
    def binary(self) -> bool:
        return len(self.labels) == 2 and list(self.labels) == [0, 1]

    def last_label(self) -> int:
        return self._first_label + len(self.labels) - 1

    def __getitem__(self, label: Hashable) -> Expression:
        if label not in self.labels:
            raise InputError(f"{label!r} is not one of this variable's labels, {list(self.labels[:20])}")
        return Expression(self.model, (node_terms([self._first_label + self.labels.index(label)], [1]),))

    def __eq__(self, other: Any) -> Constraint:  # type: ignore[override]
        return super().__eq__(other) if isinstance(other, Expression | Real) else self[other] == 1

    def __index__(self) -> int:
        return self.index

    def __repr__(self) -> str:
        return f"Variable({self.index}, {len(self.labels)} labels)"


class Variables:
    """Variables added together, looked up by key: their names, or else their positions.

    ``index`` has their numbers in the model, for the bulk forms. Iteration gives the variables.
    """

    __array_ufunc__ = None  # `weights @ x` must reach __rmatmul__

    def __init__(self, model: Model, index: Ints, start: Offsets, keys: Sequence[Hashable] | None) -> None:
        self.model, self.index = model, index
        self.names = range(len(index)) if keys is None else keys
        self._start = start
        self.labels: Sequence[Hashable] | None = None

    def named(self, keys: Sequence[Hashable], labels: Sequence[Hashable] | None = None) -> Variables:
        """The same variables under other keys, such as a graph's nodes, and with these labels for each."""
        renamed = Variables(self.model, self.index, self._start, keys)
        renamed.labels = labels
        return renamed

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {key: position for position, key in enumerate(self.names)}

    def _at(self, position: int) -> Variable:
        first, end = self._start[position : position + 2].tolist()
        return Variable(self.model, int(self.index[position]), first, self.labels or range(end - first))

    def __getitem__(self, key: Hashable) -> Variable:
        if isinstance(key, slice) or not isinstance(key, Hashable):
            raise InputError("variables are looked up one at a time, as in sum(x[key] for key in keys)")
        if key not in self._positions:
            raise InputError(f"there is no variable {key!r}")
        return self._at(self._positions[key])

    def __len__(self) -> int:
        return len(self.index)

    def __iter__(self) -> Iterator[Variable]:
        return map(self._at, range(len(self)))

    def __contains__(self, key: Hashable) -> bool:
        return key in self._positions

    def __repr__(self) -> str:
        return f"<{len(self):,} variables: {reprlib.repr(self.names)}>"

    def items(self) -> Iterator[tuple[Hashable, Variable]]:
        return zip(self.names, self, strict=True)

    def values(self) -> Iterator[Variable]:
        return iter(self)

    def label(self, label: ArrayLike = 1) -> Ints:
        """The model-wide number of this label of each variable, for the bulk forms that take labels."""
        sizes = np.diff(self._start)
        position = indices(label, sizes.max(initial=2), "labels")
        if (position >= sizes).any():
            raise InputError(f"not every one of these variables has the label {position.max()}")
        return ints(self._start[:-1] + position)

    def _binary_labels(self) -> Ints:
        if (np.diff(self._start) != 2).any():
            raise InputError("dot, sum and quadratic take binary variables; use add_factors for others")
        return ints(self._start[:-1] + 1)

    def dot(self, weights: ArrayLike) -> Expression:
        """The sum of ``weights[i] * x[i]``; also written ``weights @ x``."""
        weight = numbers(weights, "weights")
        if weight.shape != (len(self),):
            raise InputError(f"{len(self)} variables need {len(self)} weights, not shape {weight.shape}")
        return Expression(self.model, (node_terms(self._binary_labels(), weight),))

    __matmul__ = __rmatmul__ = dot

    def sum(self) -> Expression:
        return self.dot(np.ones(len(self)))

    def quadratic(self, matrix: Any) -> Expression:
        """The sum of ``matrix[i, j] * x[i] * x[j]`` over all entries of a dense or scipy.sparse matrix."""
        shape, row, column, weight = nonzeros(matrix, "a quadratic form's entries")
        if shape != (len(self), len(self)):
            raise InputError(f"{len(self)} variables need a square matrix of that size, not shape {shape}")
        label = self._binary_labels()
        return Expression(self.model, (Terms(label[row], label[column], weight),))


def nonzeros(matrix: Any, what: str) -> tuple[tuple[int, ...], Ints, Ints, np.ndarray]:
    """The shape, rows, columns and values of a dense or scipy.sparse matrix's entries, row by row."""
    if hasattr(matrix, "tocsr"):
        entries = matrix.tocsr().tocoo()
        return entries.shape, ints(entries.row), ints(entries.col), numbers(entries.data, what)
    dense = np.atleast_2d(numbers(matrix, what))
    if dense.ndim != 2:
        raise InputError(f"{what} must form a matrix, not an array of shape {dense.shape}")
    row, column = np.nonzero(dense)
    return dense.shape, ints(row), ints(column), dense[row, column]
