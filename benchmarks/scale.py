"""Three very large models under a time limit: the answer, and the peak memory of a process that makes it."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import mapopt
from benchmarks.answers import table
from mapopt import problems


def graph(rng: np.random.Generator) -> mapopt.Model:
    model = mapopt.Model("max")
    x = model.add_binaries(1_000_000)
    model.add_objective(x.dot(rng.integers(1, 101, len(x))))
    model.add_conflicts(x.label()[rng.integers(0, len(x), (5_000_000, 2))])
    return model


MODELS = {
    "Independent set, 1,000,000 nodes and 5,000,000 edges": graph,
    "Knapsack, 1,000,000 items": lambda rng: problems.random_knapsack(1_000_000, correlated=True),
    "Facility location, 1,000 x 10,000": lambda rng: problems.random_facility_location(
        1000, customers=10_000
    ),
}


def measure(name: str, limit: float) -> list[object]:
    model = MODELS[name](np.random.default_rng(0))
    start = time.perf_counter()
    result = mapopt.solve(model, time_limit=limit, threads=1)
    overrun = max(0.0, time.perf_counter() - start - result.compile_seconds - limit)
    first = next((f"{point.seconds:.1f}" for point in result.trace if point.objective is not None), "none")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    gap = "none" if result.gap is None else f"{result.gap:.3%}"
    return [name, result.status, gap, first, f"{result.seconds:.1f}", f"{1e3 * overrun:.0f}", f"{peak:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--limit", type=float, default=30.0)
    limit = parser.parse_args().limit
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [pool.submit(measure, name, limit).result() for name in MODELS]
    print(table(["Model", "Status", "Gap", "First solution", "Seconds", "Overrun, ms", "Peak GB"], rows))


if __name__ == "__main__":
    main()
