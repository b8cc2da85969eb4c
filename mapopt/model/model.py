"""The model: discrete variables, factors and side constraints."""

from __future__ import annotations

import copy
import math
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from mapopt.arrays import (
    Array,
    Floats,
    Ints,
    Matrix,
    Offsets,
    ints,
    lengths,
    offsets,
    owners,
    reduce_lists,
    starts,
)
from mapopt.errors import MAX_ENTRIES, MAX_LABELS, MAX_VARIABLES, InputError, check_size
from mapopt.model import storage
from mapopt.model.expressions import Constraint, Expression
from mapopt.model.lazy import Lazy, Point, broken_rows
from mapopt.model.likeness import Chosen, kinds_of
from mapopt.model.naming import Names
from mapopt.model.numbers import indices, numbers
from mapopt.model.storage import Constraints, Content, Factors, Groups, Needs, Terms, join
from mapopt.model.variables import Variable, Variables, node_terms, nonzeros


class Model:
    """An objective to minimise or maximise over discrete variables, under side constraints.

    Variables are numbered from 0 as they are added, and so are labels, through the whole model.
    The bulk forms take these numbers: ``x.index`` and ``x.label(k)`` give them.
    A table entry of ``inf`` when minimising, or ``-inf`` when maximising, is forbidden.
    So is an objective from ``ceiling`` up, which only a WCSP file's ``top`` sets.
    """

    picture: ClassVar[str | None] = None  # the module whose ``draw(model, result, axes)`` shows a solution

    ceiling = math.inf
    typed_limits: tuple[tuple[Offsets, Matrix], ...] = ()  # the rows stored rounded, and their own limits
    alike: tuple[tuple[Ints, Ints], ...] = ()  # variables, and their labels' kinds: see ``treat_alike``

    def __init__(self, sense: str = "min") -> None:
        if sense not in ("min", "max"):
            raise InputError(f"sense must be 'min' or 'max', not {sense!r}")
        self.sense = sense
        self.variable_count = self.label_count = self.constraint_count = 0
        self.constraint_names: dict[str, int] = {}
        self.lazy: list[Lazy] = []
        self._names: dict[Hashable, int] = {}
        self._labels: dict[int, Sequence[Hashable]] = {}
        self._start = np.zeros(1, np.int64)  # has spare room after the first variable_count + 1 entries
        self._terms: list[Terms] = []
        self._factors: list[Factors] = []
        self._groups: list[Groups] = []
        self._needs: list[Needs] = []
        self._constraints: list[Constraints] = []
        self._ancestors: dict[Model, int] = {}  # what this is a copy of, and how many labels each had then

    def copy(self) -> Self:
        """A model to change apart from this one. The two share their data, and the variables made so far."""
        twin = copy.copy(self)
        vars(twin).update(
            {key: held.copy() for key, held in vars(self).items() if type(held) in (list, dict)}
        )
        twin._start = self.start.copy()
        twin._ancestors[self] = self.label_count
        return twin

    # Variables

    def add_variables(self, sizes: ArrayLike, names: Iterable[Hashable] | None = None) -> Variables:
        """Add a variable for each size, with the labels 0 to size - 1."""
        check_size(self.variable_count + np.size(sizes), MAX_VARIABLES, "variables")
        counts = indices(sizes, MAX_LABELS + 1, "numbers of labels").ravel()
        if (counts == 0).any():
            raise InputError("a variable needs at least one label")
        check_size(self.label_count + counts.sum(), MAX_LABELS, "labels")
        first, end = self.variable_count, self.variable_count + len(counts)
        keys = None if names is None else self._claim(list(names), len(counts))
        if end >= len(self._start):
            self._start = np.concatenate([self._start, np.zeros(2 * end, np.int64)])
        start = self._start[first : end + 1] = self.label_count + starts(counts)
        self.variable_count, self.label_count = end, int(start[-1])
        return Variables(self, np.arange(first, end, dtype=np.int32), start, keys)

    def add_binaries(self, names: int | Iterable[Hashable]) -> Variables:
        """Add 0-1 variables, by their names or their number."""
        if not isinstance(names, Iterable):
            check_size(names, MAX_VARIABLES, "variables")
            return self.add_variables(np.full(indices(names, MAX_VARIABLES + 1, "a count"), 2))
        keys = list(names)
        return self.add_variables(np.full(len(keys), 2), keys)

    def add_variable(self, name: Hashable, labels: int | Iterable[Hashable] = 2) -> Variable:
        """Add one variable, with these labels or that many."""
        listed = list(labels) if isinstance(labels, Iterable) else range(operator.index(labels))
        if isinstance(listed, list) and len(set(listed)) < len(listed):
            raise InputError(f"the variable {name!r} has a label twice")
        index = int(self.add_variables([len(listed)], [name]).index[0])
        self._labels[index] = listed
        return self.numbered(index)

    def _claim(self, names: list[Hashable], count: int) -> list[Hashable]:
        if len(names) != count:
            raise InputError(f"{count} variables need {count} names, not {len(names)}")
        claimed = dict(zip(names, range(self.variable_count, self.variable_count + count), strict=True))
        if len(claimed) < count or not self._names.keys().isdisjoint(claimed):
            taken = next(name for name, uses in Counter(names).items() if uses > 1 or name in self._names)
            raise InputError(f"two variables are named {taken!r}")
        self._names.update(claimed)
        return names

    def numbered(self, index: int) -> Variable:
        """The variable of this number, even where names are numbers too."""
        first, end = self._start[index : index + 2].tolist()
        return Variable(self, index, first, self._labels.get(index, range(end - first)))

    def variable(self, key: Hashable) -> Variable:
        """The variable of this name, or else of this number."""
        if key in self._names:
            return self.numbered(self._names[key])
        if isinstance(key, int | np.integer) and 0 <= key < self.variable_count:
            return self.numbered(int(key))
        raise InputError(f"there is no variable {key!r}")

    @property
    def start(self) -> Offsets:
        """The number of each variable's first label, and last the count of labels."""
        return self._start[: self.variable_count + 1]

    # The objective

    def add_objective(self, expression: Expression | float) -> None:
        """Add a number or a sum of node and edge terms to the objective."""
        terms = self._own(Expression(self, ()) + expression).terms()
        self._terms.append(terms._replace(weight=numbers(terms.weight, "coefficients")))

    def add_terms(self, weights: ArrayLike, labels: ArrayLike, partners: ArrayLike | None = None) -> None:
        """Add each weight to the objective where its label is taken, together with its partner if given."""
        first, weight = self._label_numbers(labels), numbers(weights, "coefficients").ravel()
        terms = node_terms(first, weight)
        if partners is not None:
            terms = terms._replace(second=self._label_numbers(partners))
        if not len(first) == len(weight) == len(terms.second):
            raise InputError("weights, labels and partners must have the same length")
        self._terms.append(terms)

    def add_factor(self, scope: Variable | Iterable[Variable | int], table: ArrayLike) -> None:
        """Add a table with one axis for each variable of the scope. Factors on one scope add up."""
        listed = [scope] if isinstance(scope, Variable) else list(scope)
        variables = [self._own(item).index if isinstance(item, Variable) else item for item in listed]
        self.add_factors([variables], self._table(table)[np.newaxis])

    def add_factors(self, scopes: ArrayLike, tables: ArrayLike) -> None:
        """Add a factor for each row of variable numbers: a table each, stacked, or one table for all."""
        scope = indices(scopes, self.variable_count, "variables")
        scope = scope[:, np.newaxis] if scope.ndim == 1 else scope
        if scope.ndim != 2:
            raise InputError(f"scopes must be a matrix with a row for each factor, not shape {scope.shape}")
        values, (count, arity) = self._table(tables), scope.shape
        shared = values.ndim == arity
        shape, sizes = values.shape[0 if shared else 1 :], self._start[scope + 1] - self._start[scope]
        if len(shape) != arity or (sizes != shape).any() or not (shared or len(values) == count):
            odd = (sizes != shape).any(axis=1).argmax() if len(shape) == arity and count else 0
            needed = tuple(sizes[odd].tolist()) if count else ()
            raise InputError(f"{count} factor(s) of shape {needed} do not fit tables of shape {values.shape}")
        offset = np.arange(count) * (0 if shared else math.prod(shape))
        self._add_factors(Factors(np.arange(count + 1) * arity, scope.ravel(), offset, values.ravel()))

    def add_ragged_factors(self, arities: ArrayLike, scopes: ArrayLike, values: ArrayLike) -> None:
        """Add factors of any shapes, their scopes and their tables each laid end to end as in a UAI file."""
        start = starts(indices(arities, self.variable_count + 1, "arities").ravel())
        scope, flat = indices(scopes, self.variable_count, "variables").ravel(), self._table(values).ravel()
        if len(scope) != start[-1]:
            raise InputError(f"the arities need {start[-1]} variables in all, not {len(scope)}")
        entries = reduce_lists(np.multiply, lengths(self.start)[scope].astype(float), start, 1.0)
        if entries.sum() != len(flat):
            raise InputError(f"the scopes need {entries.sum():.0f} table entries in all, not {len(flat)}")
        self._add_factors(Factors(start, scope, starts(offsets(entries))[:-1], flat))

    def _add_factors(self, factors: Factors) -> None:
        check_size(len(factors.values), MAX_ENTRIES, "table entries")
        _refuse_repeats(factors.start, factors.scope)
        self._factors.append(factors)

    def _table(self, table: ArrayLike) -> Floats:
        return numbers(table, "table entries", forbidding=math.inf if self.sense == "min" else -math.inf)

    # Constraints

    def add_constraint(self, constraint: Constraint | str, name: str | None = None) -> None:
        """Require a comparison such as ``2 * x + x * y <= 2``, by ``<=``, ``>=`` or ``==``, or its text."""
        if isinstance(constraint, str):
            name, constraint = name or constraint.strip(), Names(self).parse(constraint)
        if not isinstance(constraint, Constraint):
            raise InputError(f"a constraint compares an expression by <=, >= or ==; got {constraint!r}")
        start, terms, limit = self._own(constraint.expression).against_zero()
        self._add_rows(start, terms, constraint.relation, [limit], None if name is None else [name])

    def add_constraints(
        self,
        matrix: Any,
        variables: Variables,
        relation: str,
        limits: ArrayLike,
        names: Sequence[str] | None = None,
    ) -> None:
        """Require ``matrix @ variables <relation> limits``, for binaries and a dense or sparse matrix."""
        shape, row, column, weight = nonzeros(matrix, "coefficients")
        if shape[1] != len(variables):
            raise InputError(f"{len(variables)} variables need as many columns, not {shape[1]}")
        terms = node_terms(self._own(variables.sum()).terms().first[column], weight)
        self._add_rows(starts(np.bincount(row, minlength=shape[0])), terms, relation, limits, names)

    def add_rows(
        self,
        counts: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        lower: ArrayLike,
        upper: ArrayLike,
        partners: ArrayLike | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        """Require ``lower <= sum <= upper`` for rows of ``counts`` terms each, laid end to end.

        Terms are as in ``add_terms``; a partner of -1 makes a node term. A limit may be infinite.
        """
        start = starts(indices(counts, MAX_ENTRIES, "numbers of terms").ravel())
        terms = node_terms(self._label_numbers(labels), numbers(weights, "coefficients").ravel())
        if partners is not None:
            second = indices(np.add(partners, 1), self.label_count + 1, "partners, plus one,") - 1
            terms = terms._replace(second=second.ravel())
        if any(len(column) != start[-1] for column in terms):
            raise InputError(f"the rows need {start[-1]} weights, labels and partners")
        limits = numbers(lower, "lower limits", -math.inf), numbers(upper, "upper limits", math.inf)
        self._add_ranges(start, terms, *limits, names)

    def _add_rows(
        self, start: Offsets, terms: Terms, relation: str, limits: ArrayLike, names: Sequence[str] | None
    ) -> None:
        if relation not in ("<=", ">=", "=="):
            raise InputError(f"a relation must be '<=', '>=' or '==', not {relation!r}")
        limit = numbers(limits, "limits")
        lower = np.array(-math.inf) if relation == "<=" else limit
        self._add_ranges(start, terms, lower, np.array(math.inf) if relation == ">=" else limit, names)

    def _add_ranges(
        self, start: Offsets, terms: Terms, lower: Floats, upper: Floats, names: Sequence[str] | None
    ) -> None:
        count = len(start) - 1
        for given in (lower, upper):
            if given.shape not in ((), (count,)):
                raise InputError(f"{count} constraint(s) need {count} limit(s), not shape {given.shape}")
        if names is not None:
            if len(names) != count:
                raise InputError(f"{count} constraints need {count} names, not {len(names)}")
            for name, uses in Counter(names).items():
                if uses > 1 or name in self.constraint_names:
                    raise InputError(f"two constraints are named {name!r}")
            self.constraint_names.update({name: self.constraint_count + i for i, name in enumerate(names)})
        limits = np.array([np.full(count, lower), np.full(count, upper)])
        self._add_limited(Constraints.build(start, terms, *limits), limits)

    def _add_limited(self, rows: Constraints, limits: Matrix) -> None:
        if len(rounded := np.flatnonzero((rows.limits() != limits).any(axis=0))):
            self.typed_limits += ((self.constraint_count + rounded, limits[:, rounded]),)
        self.adopt(rows)

    def add_lazy_constraints(self, separate: Callable[[Point], Any], *, fractional: bool = False) -> None:
        """Require constraints that are too many to state. ``separate(point)`` returns or yields some.

        If the point breaks any, at least one of those must be among them. With ``fractional``, the function
        may also be shown points of a relaxation, for which it need find nothing.
        """
        if not callable(separate):
            raise InputError(f"lazy constraints need a function of a point, not {separate!r}")
        self.lazy.append(Lazy(separate, bool(fractional)))

    def add_conflicts(self, labels: ArrayLike) -> None:
        """Allow at most one label from each row. A label that a row has twice is ruled out."""
        matrix = indices(labels, self.label_count, "labels")
        if matrix.ndim != 2:
            raise InputError(f"conflicts must be a matrix with a row for each, not shape {matrix.shape}")
        self._groups.append(Groups(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel()))

    def add_implications(self, labels: ArrayLike, needed: ArrayLike) -> None:
        """Allow each label only together with the one that it needs."""
        needs = Needs(self._label_numbers(labels), self._label_numbers(needed))
        if len(needs.label) != len(needs.needed):
            raise InputError(f"{len(needs.label)} labels need as many partners, not {len(needs.needed)}")
        self._needs.append(needs)

    def adopt(self, block: Terms | Factors | Groups | Needs | Constraints) -> None:
        """Add arrays as they are, without a copy. This is for readers, which have checked their numbers."""
        if isinstance(block, Factors):
            self._add_factors(block)
        else:
            getattr(self, f"_{type(block).__name__.lower()}").append(block)
            self.constraint_count += len(block.scale) if isinstance(block, Constraints) else 0

    def _label_numbers(self, labels: ArrayLike) -> Ints:
        return indices(labels, self.label_count, "labels").ravel()

    def owns(self, expression: Expression) -> bool:
        """Whether the expression is over this model's variables, which a copy has from its original."""
        shared = self._ancestors.get(expression.model)
        if shared is None or shared == expression.model.label_count:
            return shared is not None or expression.model is self
        return expression.last_label() < shared

    def _own(self, expression: Any) -> Any:
        if not self.owns(expression):
            raise InputError("this variable or expression belongs to another model")
        return expression

    # What if

    def fix(self, choice: Expression | Hashable, label: Hashable | None = None) -> None:
        """Require a binary to be 1, or a variable to take a label. Names and text such as "a=b" do too."""
        self._decide("fix", *Names(self).decision(choice, label, taken=True))

    def forbid(self, choice: Expression | Hashable, label: Hashable | None = None) -> None:
        """Rule out what ``fix`` would require."""
        self._decide("forbid", *Names(self).decision(choice, label, taken=False))

    def _decide(self, verb: str, constraint: Constraint, words: str | None) -> None:
        if (name := words and f"{verb} {words}") not in self.constraint_names:
            self.add_constraint(constraint, name)

    def set_limit(self, constraint: str | int, limit: float) -> None:
        """Change the limit of a constraint, given by its name or number."""
        row, rows, limits = Names(self).row(constraint), self.rows(), self.limits()
        finite = np.isfinite(limits[:, row])
        if len(set(limits[finite, row])) != 1:
            raise InputError(f"the constraint {constraint!r} does not have one limit, but {finite.sum()}")
        limits[finite, row] = numbers(limit, "a limit")
        self._constraints, self.typed_limits, self.constraint_count = [], (), 0
        self._add_limited(rows.with_limits(*limits), limits)

    def treat_alike(self, variables: Chosen, kinds: Sequence[Hashable] | None = None) -> None:
        """Let ``k_best`` ignore these variables, or see only the kind, given for each label."""
        self.alike += (kinds_of(self, variables, kinds),)

    def equivalents(self, assignment: Ints) -> list[Ints]:
        """All the assignments that mean this solution, such as a cut with its sides either way round."""
        return [assignment]

    def skeleton(self) -> Model:
        """A plain model with these variables, which work in both, and nothing else."""
        bare = Model(self.sense)
        bare.add_variables(lengths(self.start))
        bare._ancestors = self._ancestors | {self: self.label_count}
        return bare

    # Reading the model back

    def rows(self) -> Constraints:
        return join(self._constraints, storage.NO_CONSTRAINTS)

    def limits(self) -> Matrix:
        """The constraints' lower limits above their upper ones, as they were given."""
        limits = self.rows().limits()
        for rows, typed in self.typed_limits:
            limits[:, rows] = typed
        return limits

    def content(self) -> Content:
        """The whole model as flat arrays. Treat them as read-only."""
        if self.lazy:
            raise InputError("this needs every constraint stated, and the model has lazy constraints")
        return self.stated()

    def stated(self) -> Content:
        """The model without its lazy constraints, which is a relaxation of it."""
        return Content(
            self.start.copy(),
            join(self._terms, storage.NO_TERMS),
            join(self._factors, storage.NO_FACTORS),
            join(self._groups, storage.NO_GROUPS),
            join(self._needs, storage.NO_NEEDS),
            self.rows(),
        )

    def naming(self) -> tuple[dict[Hashable, int], dict[int, Sequence[Hashable]]]:
        """Each name's variable, and the labels of the variables that list theirs. Treat them as read-only."""
        return self._names, self._labels

    def evaluate(self, assignment: ArrayLike) -> float | None:
        """The objective at one label position for each variable, or None where that is infeasible."""
        labels, content = indices(assignment, MAX_LABELS, "labels"), self.stated()
        if labels.shape != (self.variable_count,) or (labels >= lengths(self.start)).any():
            raise InputError(f"an assignment needs a label of each of the {self.variable_count} variables")
        objective = content.objective(labels)
        feasible = -math.inf < objective < self.ceiling and content.satisfies(labels)
        return objective if feasible and self.satisfies_lazy(labels) else None

    def satisfies_lazy(self, assignment: Ints) -> bool:
        return not (self.lazy and len(broken_rows(Point.at(self, assignment)).lower))

    def decode(self, assignment: Ints) -> dict[str, Any]:
        """An assignment in the user's own words. Each problem overrides this."""
        values: list[Any] = assignment.tolist()
        for index, labels in self._labels.items():
            values[index] = labels[values[index]]
        if not self._names:
            return {"assignment": values}
        names = {index: name for name, index in self._names.items()}
        return {"assignment": {names.get(index, f"#{index}"): value for index, value in enumerate(values)}}

    def __repr__(self) -> str:
        counts = f"{self.variable_count} variables, {self.constraint_count} constraints"
        return f"<{type(self).__name__}: {self.sense}, {counts}>"


def _refuse_repeats(start: Offsets, items: Ints) -> None:
    if len(items) and lengths(start).max() > 1:
        span = np.int64(items.max()) + 1
        keys: Array = np.sort(owners(start) * span + items)
        repeated = ints(keys[1:][keys[1:] == keys[:-1]] % span)
        if len(repeated):
            raise InputError(f"a factor has the variable {repeated[0]} twice in its scope")
