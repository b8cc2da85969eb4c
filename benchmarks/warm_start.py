"""The time to solve again after fixing one choice, warm and cold; and the time for the ten best solutions.

A choice that the earlier solution already makes leaves that solution optimal, so those fixes are timed apart
from the ones that overturn it.
"""

import argparse
import math
from statistics import geometric_mean

import numpy as np

import mapopt
from benchmarks.answers import table
from benchmarks.instances import Instance
from mapopt.model.likeness import Likeness

RECIPES = [
    ("knapsack", 1000, {"correlated": True}),
    ("knapsack", 35, {"rows": 5, "correlated": True}),
    ("knapsack", 100, {"pair_density": 0.25}),
    ("knapsack", 40, {"rows": 2, "pair_density": 0.3, "mixed_signs": True}),
    ("facility-location", 50, {"customers": 100, "euclidean": False}),
    ("facility-location", 200, {}),
    ("independent-set", 150, {"weighted": True}),
    ("clique", 120, {"density": 0.7, "weighted": True}),
    ("ising-grid", 15, {}),
    ("potts-grid", 20, {}),
    ("dense-random", 14, {}),
    ("knapsack", 400, {"pair_density": 0.1}),
    ("facility-location", 100, {"customers": 150, "euclidean": False}),
    ("facility-location", 600, {}),
    ("ising-grid", 30, {}),
    ("potts-grid", 40, {}),
]


def timings(
    model: mapopt.Model, before: mapopt.Result, keeping: bool, trials: int, limit: float
) -> list[float]:
    """The mean seconds, cold and warm, after fixing a random variable to its old label or to another."""
    rng, seconds = np.random.default_rng(0), np.zeros(2)
    for seed, index in enumerate(rng.choice(np.flatnonzero(Likeness(model).counted), trials, replace=False)):
        variable, variant, old = model.numbered(index), model.copy(), int(before.assignment[index])
        others = [label for label in variable.labels if label != old]
        variant.fix(variable, old if keeping else int(rng.choice(others)))
        cold, warm = (
            mapopt.solve(variant, warm_start=start, time_limit=limit, threads=1, seed=seed)
            for start in (None, before)
        )
        if cold.status == warm.status == "optimal" and not math.isclose(cold.objective, warm.objective):
            raise SystemExit(f"warm and cold disagree: {warm.objective} and {cold.objective}")
        seconds += cold.seconds, warm.seconds
    return (seconds / trials).tolist()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.warm_start", description=__doc__)
    parser.add_argument("--trials", type=int, default=5, help="fixes of each kind for each model")
    parser.add_argument("--limit", type=float, default=10.0, help="seconds for each run")
    parser.add_argument("--k-best", type=int, default=10, help="0 leaves out the alternatives")
    options, rows, ratios = parser.parse_args(), [], []
    for problem, size, settings in RECIPES:
        name = " ".join([problem, str(size), *(f"{key}={value}" for key, value in settings.items())])
        model = Instance("", name, problem, options=settings, size=size).load()
        mapopt.solve(model, time_limit=0.1, threads=1)  # loads its kernels
        before = mapopt.solve(model, time_limit=options.limit, threads=1)
        pairs = [timings(model, before, keeping, options.trials, options.limit) for keeping in (True, False)]
        ratios.append([cold / warm for cold, warm in pairs])
        cells = [f"{1e3 * cold:.1f} / {1e3 * warm:.1f}" for cold, warm in pairs]
        listing = "-"
        if options.k_best:
            best = mapopt.solve(model, k_best=options.k_best, time_limit=options.limit, threads=1)
            listing = f"{1e3 * best.seconds:.0f}" + " (no proof)" * (best.stop_reason != "proved")
        rows.append([name, f"{1e3 * before.seconds:.1f}", *cells, listing])
    means = [f"{geometric_mean(column):.2f}x" for column in zip(*ratios, strict=True)]
    header = ["Model", "First, ms", "Kept: cold / warm", "Overturned: cold / warm", f"{options.k_best} best"]
    print(table(header, [*rows, ["Speed-up, geometric mean", "", *means, ""]]))


if __name__ == "__main__":
    main()
