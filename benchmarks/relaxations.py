"""How soon ``lp`` comes within 0.1% of the exact LP of HiGHS, and how near it ends, on one thread.

Where HiGHS does not finish, its time counts as the limit and the LP value as the bound that ``lp`` ends with.
"""

import argparse
import math
from pathlib import Path

import mapopt
from benchmarks.answers import table
from benchmarks.instances import Instance, listed, matching

SUITES = "facility-location", "quadratic-knapsack", "mrf", "constrained"
NEAR = 1e-3
QUICK = 1.0  # seconds; an LP that HiGHS solves sooner is no test


def measure(instance: Instance, limit: float, own_limit: float) -> list[object] | None:
    model = instance.load()
    exact = mapopt.solve(model, "highs-lp", time_limit=limit, threads=1)
    if exact.highs_seconds < QUICK:
        return None
    finished = exact.stop_reason != "time_limit"
    result = mapopt.solve(model, "lp", time_limit=own_limit, threads=1)
    value, sign = exact.bound if finished else result.bound, 1 if model.sense == "min" else -1
    behind = [
        (point.seconds, sign * (value - point.bound) / (abs(value) or 1))
        for point in result.trace
        if point.bound is not None
    ]
    seconds = next((seconds for seconds, distance in behind if distance <= NEAR), math.inf)
    over = "" if finished else "over "
    last = f"{max(behind[-1][1], 0):.0e}" if finished else ""
    times = f"{over}{exact.highs_seconds:.1f}", f"{seconds:.3f}", f"{over}{exact.highs_seconds / seconds:.0f}"
    row = [instance.name, *times, last, f"{result.seconds:.1f}", result.stop_reason]
    print(*row, flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.relaxations", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="has a catalog.csv")
    add("--limit", type=float, default=120.0, help="seconds for HiGHS")
    add("--own-limit", type=float, default=10.0, help="seconds for lp")
    add("--only", default="", metavar="PATTERN", help="a regular expression for the names of instances")
    options = parser.parse_args()
    instances = [each for each in matching(listed(options.folder), options.only) if each.suite in SUITES]
    rows = [row for each in instances if (row := measure(each, options.limit, options.own_limit))]
    header = ["Instance", "HiGHS, s", "To 0.1%, s", "Speed-up", "Last distance", "After, s", "Stop"]
    print("\n" + table(header, rows))


if __name__ == "__main__":
    main()
