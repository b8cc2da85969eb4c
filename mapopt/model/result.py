"""What a solve returns."""

from __future__ import annotations

import csv
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, NamedTuple

import numpy as np

from mapopt.arrays import Ints
from mapopt.model.model import Model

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

    @property
    def gap(self) -> float | None:
        return relative_gap(self.objective, self.bound)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON's types: what ``--json`` prints."""
        names = "status objective bound gap sense method stop_reason seconds compile_seconds highs_seconds"
        return {name: getattr(self, name) for name in names.split()} | {"solution": _plain(self.solution)}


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
