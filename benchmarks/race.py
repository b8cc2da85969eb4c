"""Race mapopt against HiGHS, CP-SAT and toulbar2, one thread each, and check every answer.

Exits with 1 if an answer contradicts a published value or another solver's solution.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import answers
from benchmarks.answers import Answer
from benchmarks.instances import Instance, generated, listed, matching
from benchmarks.peers import PEERS
from benchmarks.summary import AS_OPB, OURS, summary
from benchmarks.workers import Worker, WorkerError, record, run_as_opb, run_mapopt, run_peer, with_budget
from mapopt.methods import METHODS

BUDGET_SUITES = ("facility-location", "independent-set")


def enters(solver: str, suite: str) -> bool:
    """CP-SAT is not made for large tables, nor toulbar2 for facility location, and VAC needs tables."""
    if solver == "cpsat":
        return suite != "mrf"
    if solver == "toulbar2":
        return not suite.startswith("facility-location")
    return solver != "toulbar2-vac" or suite == "mrf"


def race(instance: Instance, ours: Worker, scratch: Path, options: argparse.Namespace) -> Iterator[Answer]:
    instance, limit = instance.unpacked(scratch), options.limit
    if options.budget:
        try:
            instance = ours.call(with_budget, limit, instance, options.method, options.seed)
        except WorkerError as error:
            yield Answer(f"{instance.suite}+budget", instance.name, OURS, limit, note=f"failed: {error}")
            return
    for solver in options.solvers:
        if solver == OURS:
            yield ours.answer(OURS, run_mapopt, limit, instance, options.method, 1)
        elif enters(solver, instance.suite):
            with closing(Worker()) as worker:
                yield worker.answer(solver, run_peer, limit, instance, solver)
    if options.as_opb:
        yield ours.answer(
            AS_OPB, run_as_opb, limit, instance, options.method, scratch / "as.opb", options.seed
        )


def _options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.race", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="has a catalog.csv; without one, the instances are generated")
    add("--suites", nargs="+", help="default: all")
    add("--solvers", nargs="+", choices=[OURS, *PEERS], help="default: all, or mapopt alone with --as-opb")
    add("--method", default="auto", choices=METHODS, help="mapopt's method")
    add("--limit", type=float, default=10.0, help="seconds for each run")
    add("--only", default="", metavar="PATTERN", help="a regular expression for the names of instances")
    add("--seed", type=int, default=0, help="of generated instances, budgets and shuffling")
    add("--output", type=Path, metavar="CSV", help="append each row as it is measured")
    add("--report", nargs="+", type=Path, metavar="CSV", help="summarise these rows, and run nothing")
    add("--budget", action="store_true", help=f"add a binding row to {' and '.join(BUDGET_SUITES)}")
    add("--as-opb", action="store_true", help="also give mapopt each instance as a shuffled OPB file")
    options = parser.parse_args(arguments)
    options.solvers = options.solvers or ([OURS] if options.as_opb else [OURS, *PEERS])
    return options


def main(arguments: list[str] | None = None) -> int:
    options = _options(arguments)
    rows = [answer for path in options.report or [] for answer in answers.read(path)]
    if not options.report:
        instances = matching(
            listed(options.folder) if options.folder else generated(options.seed), options.only
        )
        with closing(Worker()) as ours:
            for instance in instances:
                wanted = instance.suite in options.suites if options.suites else instance.suite
                if wanted and (instance.suite in BUDGET_SUITES or not options.budget):
                    with TemporaryDirectory() as scratch:
                        rows += (
                            record(row, options.output)
                            for row in race(instance, ours, Path(scratch), options)
                        )
    if not rows:
        sys.exit("no instance matches these options")
    print(summary(rows))
    return answers.verdict(rows)


if __name__ == "__main__":
    sys.exit(main())
