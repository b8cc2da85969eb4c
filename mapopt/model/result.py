"""What a solve returns."""

from __future__ import annotations

import csv
import math
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from os import PathLike
from typing import Any, Literal, NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints
from mapopt.model.model import Model
from mapopt.model.reports import MAX_LISTED, Conflict, ConstraintUses, Sensitivity

Status = Literal["optimal", "feasible", "infeasible", "unknown"]
StopReason = Literal["proved", "gap", "stalled", "time_limit", "interrupted", "callback"]


def relative_gap(objective: float | None, bound: float | None) -> float | None:
    """``|objective - bound| / |objective|``; relative to the bound where the objective is zero."""
    if objective is None or bound is None:
        return None
    return abs(objective - bound) / (abs(objective) or abs(bound) or 1.0)


class TracePoint(NamedTuple):
    """The state of a solve at one moment, in the user's sense. A number not known yet is None."""

    seconds: float
    bound: float | None
    objective: float | None
    sweeps: int
    clusters: int

    @property
    def gap(self) -> float | None:
        return relative_gap(self.objective, self.bound)


class Trace(list[TracePoint]):
    """The best bound and solution against time."""

    def to_csv(self, path: str | PathLike[str]) -> None:
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([TracePoint._fields, *self])


@dataclass(frozen=True, eq=False)
class Result:
    """A checked answer. ``objective`` is recomputed from the model's own data, and ``bound`` is valid.

    ``solution`` is in the problem's own words, and ``assignment`` has each variable's label position.
    ``seconds`` excludes ``compile_seconds`` and includes ``highs_seconds``.
    ``model`` is a copy of the model as it was solved, which later changes to the original leave alone.
    ``alternatives`` are the ``k_best`` solutions, this one first. Each one's ``bound`` holds for its place in
    the list, and ``optimal`` means that nothing better could stand there.
    """

    status: Status
    objective: float | None
    bound: float | None
    sense: str
    method: str
    stop_reason: StopReason
    seconds: float
    compile_seconds: float
    highs_seconds: float
    solution: dict[str, Any] | None = field(repr=False)
    assignment: Ints | None = field(repr=False)
    trace: Trace = field(repr=False)
    model: Model | None = field(default=None, repr=False)
    alternatives: tuple[Result, ...] = field(default=(), repr=False)
    place: int = field(default=0, repr=False)  # among the alternatives
    time_limit: float | None = field(default=None, repr=False)

    @property
    def gap(self) -> float | None:
        return relative_gap(self.objective, self.bound)

    @cached_property
    def constraints(self) -> ConstraintUses | dict[str, Any]:
        """The use, slack and multiplier of each constraint, by name. Empty without a solution."""
        if self.model is None or self.assignment is None:
            return {}
        return ConstraintUses(self.model, self.assignment, lambda: self._multipliers)

    @cached_property
    def _multipliers(self) -> Floats:
        return import_module("mapopt.whatif.sensitivity").multipliers(self)

    @cached_property
    def conflict(self) -> Conflict | None:
        """Why the model is infeasible. It is sought on first use, in what is left of the time limit."""
        if self.model is None or self.status != "infeasible":
            return None
        return import_module("mapopt.whatif.conflicts").explain(self)

    def sensitivity(self, constraint: str | int, change: float = 1.0, **options: Any) -> Sensitivity:
        """The true gain from adding ``change`` to a constraint's limit, by ``solve`` with these options."""
        return import_module("mapopt.whatif.sensitivity").sensitivity(self, constraint, change, **options)

    def to_dict(self, all_constraints: bool = False) -> dict[str, Any]:
        """The result as JSON's types: what ``--json`` prints.

        A large model gets only some of its constraints, and no multipliers, unless ``all_constraints``.
        """
        names = "sense method stop_reason seconds compile_seconds highs_seconds"
        report = self._answer() | {name: getattr(self, name) for name in names.split()}
        report["solution"] = report.pop("solution")
        if self.alternatives:
            report["alternatives"] = [alternative._answer() for alternative in self.alternatives]
        if uses := self.reported_constraints(math.inf if all_constraints else MAX_LISTED):
            report["constraints"] = uses
        if self.conflict:
            report["conflict"] = self.conflict.to_dict()
        return report

    def _answer(self) -> dict[str, Any]:
        numbers = {name: getattr(self, name) for name in ("status", "objective", "bound", "gap")}
        return numbers | {"solution": _plain(self.solution)}

    def reported_constraints(self, most: float) -> list[dict[str, Any]]:
        """So many constraints at most, with multipliers where those are cheap or all are asked for."""
        if not (self.model and self.model.constraint_count and isinstance(self.constraints, ConstraintUses)):
            return []
        priced = most == math.inf or (self.constraints.cheap and self.stop_reason != "interrupted")
        return [use.to_dict(priced) for use in self.constraints.shown(int(min(most, len(self.constraints))))]


def _plain(value: Any) -> Any:
    """Names can be any hashable thing; those that JSON lacks become text."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is int else _plain(item) for item in value]
    known = value is None or isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value))
    return value if known else str(value)
