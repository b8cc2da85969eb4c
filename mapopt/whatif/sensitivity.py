"""What a constraint's limit is truly worth, by solving again."""

import math
from decimal import Decimal
from numbers import Real
from typing import Any

from mapopt.errors import InputError
from mapopt.model import Model, Result
from mapopt.model.naming import Names
from mapopt.model.reports import Sensitivity
from mapopt.solver import solve


def sensitivity(
    solved: Result | Model, constraint: str | int, change: float = 1.0, **options: Any
) -> Sensitivity:
    """The true gain from adding ``change`` to a constraint's limit, found by solving again.

    A model is solved first. ``options`` go to each ``solve``, so a time limit holds for each.
    """
    if not (isinstance(change, Real) and math.isfinite(change)):
        raise InputError(f"the change of a limit must be a finite number, not {change!r}")
    if isinstance(solved, Result) and solved.place:
        raise InputError("sensitivity starts from the best solution, not from one of its alternatives")
    changed = (solved if isinstance(solved, Model) else _model_of(solved)).copy()
    names = Names(changed)
    row = names.row(constraint)
    changed.set_limit(constraint, _sum(min(changed.limits()[:, row].tolist(), key=abs), float(change)))
    before = solve(solved, **options) if isinstance(solved, Model) else solved
    after = solve(changed, **{"warm_start": before, **options})
    sign = 1 if before.sense == "max" else -1
    gain = multiplier = None
    if before.objective is not None:
        multiplier = before.constraints[names.constraint(row)].multiplier
        if after.objective is not None:
            gain = sign * _sum(after.objective, -before.objective) + 0.0
    return Sensitivity(
        constraint=names.constraint(row),
        change=float(change),
        gain=gain,
        proved={before.status, after.status} <= {"optimal", "infeasible"},
        multiplier=multiplier,
        estimate=None if multiplier is None else sign * multiplier * float(change) + 0.0,
        result=after,
    )


def _sum(one: float, other: float) -> float:
    """As the numbers are printed, so that 0.7 and 0.1 make 0.8."""
    return float(Decimal(repr(one)) + Decimal(repr(other)))


def _model_of(result: Result) -> Model:
    if not isinstance(result, Result) or result.as_solved is None:
        raise InputError("this needs a model, or a result of solve, which keeps its model")
    return result.as_solved
