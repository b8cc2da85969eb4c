"""One solver's answer to one instance: its row in a CSV file, and the checks that it must pass."""

import csv
import math
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from mapopt import Result

TOLERANCE = 1e-9  # what mapopt's `optimal` promises, and what HiGHS is held to
ROUNDED_TOLERANCE = 1e-6  # for the peers that round real costs to whole numbers
ROUNDING_PEERS = ("cpsat", "toulbar2", "toulbar2-vac")


class Answer(NamedTuple):
    """``seconds`` is the time that races compare. For mapopt it is ``solve_seconds`` plus the reading."""

    suite: str = ""
    instance: str = ""
    solver: str = ""
    limit: float = math.inf
    sense: str = ""
    seconds: float = math.inf
    solve_seconds: float = math.inf
    highs_seconds: float = 0.0
    proved: bool = False
    objective: float | None = None
    bound: float | None = None
    reference: str = ""
    kind: str = ""
    note: str = ""

    @staticmethod
    def of(result: Result, seconds: float) -> "Answer":
        return Answer(
            sense=result.sense,
            seconds=seconds,
            solve_seconds=result.seconds,
            highs_seconds=result.highs_seconds,
            proved=result.stop_reason == "proved",
            objective=result.objective,
            bound=result.bound,
        )

    def loss(self, value: float) -> float:
        """By how much the solution is worse than this value; infinite if there is none."""
        return math.inf if self.objective is None else self.sign * (self.objective - value)

    @property
    def sign(self) -> int:
        return -1 if self.sense == "max" else 1

    def slack(self, value: float) -> float:
        """The error allowed next to this value. Between whole numbers there is none."""
        if value.is_integer() and float(self.objective or 0).is_integer() and abs(value) < 2**53:
            return min(0.5, ROUNDED_TOLERANCE * max(1, abs(value)))
        return (ROUNDED_TOLERANCE if self.solver in ROUNDING_PEERS else TOLERANCE) * max(1, abs(value))

    def reference_slack(self) -> float:
        """A published decimal may be cut off, not rounded, so its last digit is in doubt."""
        exponent = int(Decimal(self.reference).as_tuple().exponent)
        return self.slack(float(self.reference)) + (10.0**exponent if exponent else 0.0)

    def rules_out(self, value: float, slack: float) -> bool:
        """Whether the bound or the proof denies that a solution has this value."""
        cut_off = self.bound is not None and self.sign * (self.bound - value) > slack
        return cut_off or (self.proved and self.loss(value) > slack)

    def __str__(self) -> str:
        state = "proved" if self.proved else f"bound {self.bound}"
        return f"{self.instance}: {self.solver} {self.seconds:.3f} s, {self.objective}, {state} {self.note}"


def by_instance(answers: Iterable[Answer]) -> list[dict[str, Answer]]:
    """Each instance's answers by solver. A later answer replaces an earlier one."""
    groups: dict[tuple[str, float], dict[str, Answer]] = {}
    for answer in answers:
        groups.setdefault((answer.instance, answer.limit), {})[answer.solver] = answer
    return list(groups.values())


def violations(answers: Iterable[Answer]) -> list[str]:
    """The answers that contradict a published value or another solver's solution."""
    found = []
    for group in by_instance(answers):
        for answer in group.values():
            if answer.reference:
                value, slack = float(answer.reference), answer.reference_slack()
                if answer.rules_out(value, slack):
                    found.append(f"{answer} rules out the published {answer.reference}")
                if answer.kind == "optimal" and answer.loss(value) < -slack:
                    found.append(f"{answer} beats the published optimum {answer.reference}")
            for other in group.values():
                if other.objective is not None and answer.rules_out(
                    other.objective, answer.slack(other.objective)
                ):
                    found.append(f"{answer} rules out {other.objective}, which {other.solver} found")
    return found


def verdict(answers: list[Answer]) -> int:
    """Print the violations, and return the exit status."""
    found = violations(answers)
    print("", *(f"- VIOLATION {line}" for line in found), f"{len(found)} violations", sep="\n")
    return int(bool(found))


def append(path: Path, answer: Answer) -> None:
    with open(path, "a", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([answer] if file.tell() else [Answer._fields, answer])


def read(path: Path) -> list[Answer]:
    def parse(name: str, text: str) -> object:
        kind = Answer.__annotations__[name]
        return text if kind is str else text == "True" if kind is bool else float(text) if text else None

    with open(path, newline="", encoding="utf-8") as file:
        return [Answer(**{name: parse(name, row[name]) for name in row}) for row in csv.DictReader(file)]


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    """A Markdown table."""
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])
