"""Sums of node and edge terms, written with Python's operators, and comparisons between them."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from mapopt.arrays import Offsets, floats, ints, offsets
from mapopt.errors import MAX_ENTRIES, InputError, check_size
from mapopt.model.numbers import numbers
from mapopt.model.storage import ALWAYS, NO_TERMS, Constraints, Terms, join

if TYPE_CHECKING:
    from mapopt.model.model import Model


class Expression:
    """A polynomial of degree two at most in the indicators of one model's labels.

    Sums are kept as trees and flattened on use, so that ``sum`` over n terms takes linear time.
    """

    __array_ufunc__ = None  # numpy scalars must leave `3.0 * x` and `3.0 <= x` to this class
    __hash__ = object.__hash__

    def __init__(self, model: Model, parts: tuple[Terms | Expression, ...]) -> None:
        self.model = model
        self._parts = parts

    def terms(self) -> Terms:
        """The terms as written; the same labels may occur in several."""
        leaves: list[Terms] = []
        pending: list[Terms | Expression] = [self]
        while pending:
            part = pending.pop()
            if isinstance(part, Expression):
                pending.extend(reversed(part._parts))
            else:
                leaves.append(part)
        return join(leaves, NO_TERMS)

    def against_zero(self) -> tuple[Offsets, Terms, float]:
        """The row and the limit that compare as this expression and zero do."""
        terms = self.terms()
        varying, weight = terms.first != ALWAYS, numbers(terms.weight, "coefficients")
        limit = 0.0 - float(sum(Decimal(repr(part)) for part in weight[~varying].tolist()))  # as typed
        row = Terms(terms.first[varying], terms.second[varying], weight[varying])
        return offsets([0, len(row.weight)]), row, limit

    def last_label(self) -> int:
        terms = self.terms()
        return int(np.maximum(terms.first, terms.second).max(initial=ALWAYS))

    def _home(self, other: object) -> Model:
        """The model that has the variables of both operands."""
        if not isinstance(other, Expression) or self.model.owns(other):
            return self.model
        if other.model.owns(self):
            return other.model
        raise InputError("an expression cannot mix the variables of two models")

    def _operand(self, other: object) -> Expression:
        if isinstance(other, Expression):
            return other
        if not isinstance(other, Real | np.bool_):
            raise InputError(f"an expression takes numbers and variables, not {type(other).__name__}")
        always = ints([ALWAYS])
        return Expression(self.model, (Terms(always, always, numbers([float(other)], "coefficients")),))

    def __add__(self, other: Expression | float) -> Expression:
        return Expression(self._home(other), (self, self._operand(other)))

    def __mul__(self, other: Expression | float) -> Expression:
        left, right = self.terms(), self._operand(other).terms()
        if not isinstance(other, Expression):
            return Expression(self.model, (left._replace(weight=left.weight * right.weight),))
        check_size(len(left.weight) * len(right.weight), MAX_ENTRIES, "terms in a product")
        i, j = np.indices((len(left.weight), len(right.weight))).reshape(2, -1)
        labels = np.sort([left.first[i], left.second[i], right.first[j], right.second[j]], axis=0)
        labels[:-1][labels[:-1] == labels[1:]] = ALWAYS  # an indicator is its own square
        labels.sort(axis=0)
        if (labels[1] != ALWAYS).any():
            raise InputError("a term can multiply two variables at most; use add_factor for more")
        product = Terms(ints(labels[3]), ints(labels[2]), left.weight[i] * right.weight[j])
        return Expression(self._home(other), (product,))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Expression:
        return self * -1

    def __sub__(self, other: Expression | float) -> Expression:
        return self + -self._operand(other)

    def __rsub__(self, other: float) -> Expression:
        return -self + other

    def __truediv__(self, other: float) -> Expression:
        if not isinstance(other, Real) or other == 0:
            raise InputError("an expression can be divided only by a number that is not zero")
        terms = self.terms()
        return Expression(self.model, (terms._replace(weight=terms.weight / numbers(other, "divisors")),))

    def __pow__(self, exponent: int) -> Expression:
        if exponent not in (1, 2):
            raise InputError(f"an expression can be squared at most, not raised to {exponent}")
        return self * self if exponent == 2 else self

    def __le__(self, other: Expression | float) -> Constraint:
        return Constraint(self - other, "<=")

    def __ge__(self, other: Expression | float) -> Constraint:
        return Constraint(self - other, ">=")

    def __eq__(self, other: Any) -> Constraint:  # type: ignore[override]
        return Constraint(self - other, "==")

    def __lt__(self, other: object) -> NoReturn:
        raise InputError("a constraint compares by <=, >= or ==, and not by <, > or !=")

    __gt__ = __ne__ = __lt__

    def __repr__(self) -> str:
        return f"<Expression of {len(self.terms().weight):,} terms>"


@dataclass(frozen=True, eq=False)
class Constraint:
    """``expression`` compared with zero, for ``Model.add_constraint``."""

    expression: Expression
    relation: str

    def row(self) -> Constraints:
        start, terms, limit = self.expression.against_zero()
        lower, upper = -np.inf if self.relation == "<=" else limit, np.inf if self.relation == ">=" else limit
        return Constraints.build(start, terms, floats([lower]), floats([upper]))

    def __bool__(self) -> bool:
        raise InputError("a constraint is neither true nor false; write 0 <= x <= 1 as two constraints")
