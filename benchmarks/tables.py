"""Reading and encoding large tables, beside what polars needs only to read them.

"over both" is mapopt's time over that of polars and the distance matrix together. "beyond" is what mapopt
takes beyond the matrix, over the time of polars.

Usage: python -m benchmarks.tables [--rows N] [--repeats N] [--cpu] [--xlsx]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

from mapopt import problems, tables
from mapopt.problems.sites import distances_between

DEPOTS = 50
LIMITS = {"cost": 1e6, "staff": 5e4}


class Case(NamedTuple):
    """``encode`` gets the paths of the frames, and ``matrix`` computes the distances."""

    frames: list[pl.DataFrame]
    encode: Callable[..., object]
    matrix: Callable[[], object] = lambda: None


def cases(rows: int, seed: int = 0) -> dict[str, Case]:
    random = np.random.default_rng(seed)

    def named(word: str, count: int, **limits: tuple[float, float, int]) -> pl.DataFrame:
        columns = {
            name: random.uniform(low, high, count).round(digits)
            for name, (low, high, digits) in limits.items()
        }
        return pl.DataFrame({"name": [f"{word} {at}" for at in random.permutation(count)], **columns})

    items = named("Project", rows, value=(10, 1000, 2), cost=(10, 1000, 2), staff=(1, 20, 1))
    first = random.integers(rows, size=rows)
    second = (first + random.integers(1, rows, size=rows)) % rows
    edges = pl.DataFrame({"source": items["name"][first], "target": items["name"][second]})
    pairs = edges.select(first="source", second="target", value=pl.Series((first + second) % 97))
    place = {"latitude": (42, 51, 5), "longitude": (-4, 8, 5)}
    depots = named("Depot", DEPOTS, **place, opening_cost=(1e4, 1e5, 0))
    customers = named("Customer", rows, **place, demand=(1, 100, 0))
    points = [frame.select("longitude", "latitude").to_numpy() for frame in (customers, depots)]

    def graph(path: Path) -> object:
        return problems.independent_set(tables.read_graph(path))

    return {
        "projects": Case([items], lambda path: tables.knapsack(path, LIMITS)),
        "projects and pairs": Case(
            [items, pairs], lambda path, more: tables.knapsack(path, LIMITS, pairs=more)
        ),
        f"customers of {DEPOTS} depots": Case(
            [depots, customers], tables.facility_location, lambda: distances_between(*points, geographic=True)
        ),
        "edges between names": Case([edges], graph),
        "edges between numbers": Case([pl.DataFrame({"source": first, "target": second})], graph),
    }


def measure(case: Case, suffix: str, repeats: int, clock: Callable[[], float]) -> list[float]:
    """The least seconds for polars, for the matrix, and for mapopt."""
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{at}.{suffix}") for at in range(len(case.frames))]
        for frame, path in zip(case.frames, paths, strict=True):
            frame.write_csv(path) if suffix == "csv" else frame.write_excel(path)
        read = pl.read_csv if suffix == "csv" else pl.read_excel
        jobs = [lambda: [read(path) for path in paths], case.matrix, lambda: case.encode(*paths)]
        seconds = np.zeros((repeats, len(jobs)))
        for repeat, at in np.ndindex(seconds.shape):
            start = clock()
            jobs[at]()
            seconds[repeat, at] = clock() - start
    return seconds.min(axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a busy machine")
    parser.add_argument("--xlsx", action="store_true", help="use workbooks, which needs xlsxwriter")
    options = parser.parse_args()
    clock, suffix = time.process_time if options.cpu else time.perf_counter, "xlsx" if options.xlsx else "csv"
    headings = "polars ms", "matrix ms", "mapopt ms", "over both", "beyond"
    print(" " * 24 + "".join(f"{heading:>11}" for heading in headings))
    for name, case in cases(options.rows).items():
        read, matrix, ours = 1e3 * np.array(measure(case, suffix, options.repeats, clock))
        figures = read, matrix, ours, ours / (read + matrix), (ours - matrix) / read
        print(f"{name:24}" + "".join(f"{figure:11.1f}" for figure in figures))


if __name__ == "__main__":
    main()
