"""What a constraint's limit is worth: truly, by solving again, and at the margin of the LP relaxation."""

import math
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from mapopt.arrays import Floats, lengths
from mapopt.errors import InputError
from mapopt.model import Model, Result
from mapopt.model.naming import Names
from mapopt.model.reports import CHEAP_ENTRIES, Sensitivity
from mapopt.solver import solve
from mapopt.workbench import Relaxation

PRICING_SECONDS = 1.0  # for each CHEAP_ENTRIES of the model; its LP usually takes a few hundredths of that
DIGITS = 5  # of a multiplier: the last smoothing blurs the next ones


def multipliers(result: Result) -> Floats:
    """Each constraint's multiplier. NaN for a row of one term, which only kills labels, or out of time."""
    model = _model_of(result)
    prices = np.full(model.constraint_count, np.nan)
    priced = lengths(model.rows().start) > 1
    if priced.any() and not model.lazy:
        relaxation = Relaxation(model, separators=[])
        seconds = PRICING_SECONDS * max(1.0, model.content().size / CHEAP_ENTRIES)
        before = relaxation.result.seconds
        relaxation.converge(seconds)
        if (after := relaxation.result).seconds - before < seconds and after.stop_reason != "interrupted":
            prices[priced] = [float(f"{price:.{DIGITS}g}") for price in relaxation.multipliers[priced]]
    return prices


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
    if not isinstance(result, Result) or result.model is None:
        raise InputError("this needs a model, or a result of solve, which keeps its model")
    return result.model
