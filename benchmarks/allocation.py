"""Location, assignment, allocation, portfolios and wind farms, against published values and HiGHS.

Exits with 1 if an answer contradicts a published value, or a portfolio lies beyond the continuous frontier.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

import mapopt
from benchmarks.answers import Answer, table, verdict
from benchmarks.catalog import within
from benchmarks.instances import Instance, listed, matching
from benchmarks.summary import OURS, summary
from benchmarks.workers import Worker, record, run_mapopt, run_peer
from mapopt import problems
from mapopt.model import TracePoint
from mapopt.problems.wind_farms import even_rose

SHARES = {"p-median": 0.001, "capacitated-facility-location": 0.001, "generalized-assignment": 0.005}
ALLOCATIONS = (60, {}), (300, {}), (200, {"levels": 10, "degree": 8}), (2000, {"levels": 2, "degree": 10})
# Directions, turbines and kW, as reported for Turner, Romero, Zhang, Amon and Chan (2014).
CLASSIC_FARMS = (1, 26, 12_980), (1, 30, 14_800), (36, 19, 9_549), (36, 39, 18_336)
FRONTIER_SLACK = 1e-4  # the published frontiers are rounded, and read between their points

Row = list[object]


def near_enough(instance: Instance, point: TracePoint) -> bool:
    answer = Answer(sense=instance.options["sense"], objective=point.objective, reference=instance.reference)
    return within(answer, SHARES[instance.problem])


def published(options: argparse.Namespace) -> int:
    """The time until each answer is within its problem's share of the published value."""
    answers, rows = [], []
    with closing(Worker()) as worker:
        for problem, share in SHARES.items():
            own = [
                record(
                    worker.answer(
                        OURS, run_mapopt, options.limit, each, "auto", 1, partial(near_enough, each)
                    ),
                    None,
                )
                for each in _instances(options, problem)
            ]
            reached = f"{sum(within(answer, share) for answer in own)} of {len(own)}"
            rows.append(
                [problem, f"{share:.1%}", reached, f"{max((each.seconds for each in own), default=0):.2f}"]
            )
            answers += own
    print(table(["Problem", "Within", "Instances", "Slowest, s"], rows))
    return verdict(answers)


def medians(options: argparse.Namespace) -> int:
    """The time to a proof, from the file."""
    answers = []
    with closing(Worker()) as ours, closing(Worker()) as theirs:
        for instance in _instances(options, "p-median"):
            answers.append(record(ours.answer(OURS, run_mapopt, options.limit, instance, "auto", 1), None))
            answers.append(record(theirs.answer("highs", run_peer, options.limit, instance, "highs"), None))
    print(summary([answer._replace(suite="p-median") for answer in answers]))
    return verdict(answers)


def allocations(options: argparse.Namespace) -> int:
    models = {
        f"{size} {more}": problems.random_resource_allocation(size, **more) for size, more in ALLOCATIONS
    }
    print(
        table(
            ["Activities", *_HEADINGS], [[name, *_duel(model, options)[0]] for name, model in models.items()]
        )
    )
    return 0


def portfolios(options: argparse.Namespace) -> int:
    """Ten assets of at least 1%, at returns spread over the continuous frontier."""
    rows, beyond = [], 0
    for instance in _instances(options, "portfolio"):
        assert instance.path is not None
        returns, variances = np.loadtxt(
            instance.path.with_name(instance.path.name.removesuffix(".xz").replace("port", "portef"))
        )[::-1].T
        model = problems.portfolio(*instance.load().market[:2], assets=10, min_holding=0.01)
        for target in np.linspace(returns[0], model.greatest_return(), options.points, endpoint=False):
            cells, ours = _duel(model.with_target(target), options)
            excess = ours.objective / np.interp(ours.solution["return"], returns, variances) - 1
            beyond += excess < -FRONTIER_SLACK
            rows.append([instance.name, f"{target:.5f}", f"{excess:.2%}", *cells])
    print(table(["Market", "Target", "Above the continuous frontier", *_HEADINGS], rows))
    return int(beyond > 0)


def wind(options: argparse.Namespace) -> int:
    def rows() -> Iterator[Row]:
        for directions, turbines, reported in CLASSIC_FARMS:
            farm = problems.wind_farm(even_rose(directions), turbines)
            power = mapopt.solve(farm, time_limit=min(options.limit, 2), threads=1).solution["true_power"]
            yield [directions, turbines, reported, f"{power:.0f}", f"{power / reported - 1:+.2%}"]

    print(table(["Directions", "Turbines", "Reported, kW", "True power", "Difference"], rows()), end="\n\n")
    large = {count: problems.wind_farm(even_rose(36), count, grid=50, cell=40) for count in (39, 80)}
    print(
        table(
            ["Turbines on 2,500 cells", *_HEADINGS],
            [[k, *_duel(farm, options)[0]] for k, farm in large.items()],
        )
    )
    return 0


_HEADINGS = ["mapopt", "Its bound", "Seconds", "HiGHS", "Its bound", "Seconds", "No worse"]


def _duel(model: mapopt.Model, options: argparse.Namespace) -> tuple[Row, mapopt.Result]:
    results = [
        mapopt.solve(model, method, time_limit=options.limit, threads=1) for method in ("auto", "highs")
    ]
    ours, theirs = (Answer.of(result, result.seconds) for result in results)
    cells: Row = [
        "none" if value is None else f"{value:.6g}"
        for each in (ours, theirs)
        for value in (each.objective, each.bound, round(each.seconds, 2))
    ]
    level = theirs.objective is None or ours.loss(theirs.objective) <= 1e-9 * abs(theirs.objective)
    return [*cells, "yes" if level and ours.objective is not None else "NO"], results[0]


def _instances(options: argparse.Namespace, problem: str) -> list[Instance]:
    if options.folder is None:
        sys.exit("this needs a folder with a catalog.csv")
    return [each for each in matching(listed(options.folder), options.only) if each.problem == problem]


def main(arguments: list[str] | None = None) -> int:
    parts = {part.__name__: part for part in (published, medians, allocations, portfolios, wind)}
    parser = argparse.ArgumentParser("python -m benchmarks.allocation", description=__doc__)
    add = parser.add_argument
    add("part", choices=parts)
    add("folder", nargs="?", type=Path, help="has a catalog.csv; allocations and wind need none")
    add("--limit", type=float, default=10.0, help="seconds for each run")
    add("--only", default="", metavar="PATTERN", help="a regular expression for the names of instances")
    add("--points", type=int, default=3, help="returns for each market")
    options = parser.parse_args(arguments)
    return parts[options.part](options)


if __name__ == "__main__":
    sys.exit(main())
