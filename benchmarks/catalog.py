"""Solve the instances of a catalog, and count how near the answers come to the published values.

Exits with 1 if an answer contradicts a published value.
"""

import argparse
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.answers import Answer, table, verdict
from benchmarks.instances import Instance, listed, matching
from benchmarks.workers import Worker, record, run_mapopt
from mapopt.methods import METHODS
from mapopt.model import TracePoint

SHARES = {"Equal or better": 0.0, "Within 0.05%": 0.0005, "Within 0.5%": 0.005}


def within(answer: Answer, share: float) -> bool:
    value = float(answer.reference)
    return answer.loss(value) <= share * abs(value) + answer.reference_slack()


def reached(instance: Instance, point: TracePoint) -> bool:
    """Whether a solve has a bound, and a solution as good as the published one."""
    answer = Answer(
        sense=instance.options.get("sense", "min"), objective=point.objective, reference=instance.reference
    )
    return (
        point.bound is not None
        and point.objective is not None
        and (not answer.reference or within(answer, 0.0))
    )


def summary(problems: dict[str, list[Answer]]) -> str:
    rows, misses = [], []
    for problem, answers in problems.items():
        published = [answer for answer in answers if answer.reference]
        feasible = sum(answer.objective is not None for answer in answers)
        near = [sum(within(answer, share) for answer in published) for share in SHARES.values()]
        rows.append(
            [problem, len(answers), feasible, sum(answer.proved for answer in answers), len(published), *near]
        )
        for answer in answers:
            if answer.objective is None:
                misses.append(f"- {answer.instance}: no solution {answer.note}")
            elif answer.reference and not within(answer, 0.0):
                loss = answer.loss(float(answer.reference)) / (abs(float(answer.reference)) or 1)
                misses.append(
                    f"- {answer.instance}: {answer.objective} is {loss:.4%} from {answer.reference}"
                )
    header = ["Problem", "Instances", "Feasible", "Proved", "Published", *SHARES]
    return "\n".join([table(header, rows), "", *misses]).rstrip()


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.catalog", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="has a catalog.csv")
    add("--problems", nargs="+", help="problems, or formats such as uai, lg, wcsp, opb and mps; default: all")
    add("--method", default="auto", choices=METHODS)
    add("--limit", type=float, default=10.0, help="seconds for each instance")
    add("--threads", type=int, default=1)
    add("--only", default="", metavar="PATTERN", help="a regular expression for the names of instances")
    add("--until-published", action="store_true", help="stop each run when it has the published value")
    add("--output", type=Path, metavar="CSV", help="append each row as it is measured")
    options = parser.parse_args(arguments)

    problems: dict[str, list[Answer]] = {}
    with closing(Worker()) as worker:
        for instance in matching(listed(options.folder), options.only):
            if not options.problems or instance.problem in options.problems:
                enough = partial(reached, instance) if options.until_published else None
                answer = worker.answer(
                    options.method,
                    run_mapopt,
                    options.limit,
                    instance,
                    options.method,
                    options.threads,
                    enough,
                )
                problems.setdefault(instance.problem, []).append(record(answer, options.output))
    if not problems:
        sys.exit("no instance matches these options")
    print(summary(problems))
    return verdict([answer for answers in problems.values() for answer in answers])


if __name__ == "__main__":
    sys.exit(main())
