"""Stereo: a Middlebury pair to a gap of 0.1%; and a sweep's time and memory, by size and by threads.

Each measurement has a process of its own, whose peak memory includes Python and the libraries.
"""

import argparse
import resource
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import mapopt
from benchmarks.answers import table
from mapopt import problems
from mapopt.dual.state import Dual
from mapopt.dual.threads import Threads
from mapopt.goal import Goal
from mapopt.run import Run

WIDTH, HEIGHT = 384, 288  # of Tsukuba
WEIGHTS = {"potts": 20, "linear": 10, "quadratic": 5}
REPEATS = 5


def peak_megabytes() -> int:
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)


def warm_up() -> None:
    mapopt.solve(problems.stereo(*problems.random_stereo_pair(128)[:2]), gap=0.01, threads=2)


def solved(options: argparse.Namespace, threads: int) -> list[object]:
    left, right, truth, mask, info = (
        options.folder / f"{options.pair}_{part}"
        for part in ("imL.png", "imR.png", "groundtruth.png", "nonocc.png", "info.txt")
    )
    scale, greatest = map(int, info.read_text().split())
    kind = options.smoothness
    model = problems.stereo(left, right, greatest, smoothness=kind, weight=WEIGHTS[kind])
    result = mapopt.solve(model, gap=options.gap, threads=threads, time_limit=options.limit)
    errors = (f"{model.error(result, truth, scale=scale, mask=each):.2%}" for each in (mask, None))
    figures = f"{result.gap:.3%}", f"{result.seconds:.2f}", peak_megabytes()
    return [options.pair, threads, result.status, *figures, *errors]


def swept(times: int) -> list[object]:
    width, height = (round(side * times**0.5) for side in (WIDTH, HEIGHT))
    model = problems.stereo(*problems.random_stereo_pair(width, height)[:2])
    dual = Dual(Goal.of(Run(model)).graph)
    teams = [Threads(dual, Run(mapopt.Model(), threads=threads)) for threads in (1, 2)]
    seconds = [
        [timeit.timeit(lambda team=team: team.sweep(1, 0.0), number=1) for team in teams]
        for _ in range(REPEATS + 1)
    ]
    one, two = 1000 * np.median(seconds[1:], axis=0)
    pixels, peak = width * height, peak_megabytes()
    each = f"{1e6 * one / pixels:.0f}", peak, f"{1e6 * peak / pixels:.0f}"
    return [f"{pixels:,}", f"{one:.1f}", *each, f"{two:.1f}", f"{one / two:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.stereo", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="has PAIR_imL.png, _imR, _groundtruth, _nonocc and _info.txt")
    add("--pair", default="tsukuba")
    add("--smoothness", choices=WEIGHTS, default="potts")
    add("--gap", type=float, default=0.001)
    add("--limit", type=float, default=60.0, help="seconds for each solve")
    add("--times", type=int, nargs="*", default=[1, 3, 10], help="the sizes to sweep, in Tsukubas")
    options = parser.parse_args()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        pool.submit(warm_up).result()  # compiling would count in the peak
        if options.folder:
            header = ["Pair", "Threads", "Status", "Gap", "Seconds", "Peak MB", "Bad, unoccluded", "Bad, all"]
            print(
                table(header, [pool.submit(solved, options, threads).result() for threads in (1, 2)]) + "\n"
            )
        if options.times:
            header = [
                "Pixels",
                "Sweep, ms",
                "ns a pixel",
                "Peak MB",
                "Bytes a pixel",
                "Two threads",
                "Speed-up",
            ]
            print(table(header, [pool.submit(swept, times).result() for times in options.times]))


if __name__ == "__main__":
    main()
