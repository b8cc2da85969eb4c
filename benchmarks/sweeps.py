"""The time of one MPLP sweep: against a plain read of tables beyond the cache, and against MPLP2's."""

import argparse
import csv
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

import mapopt
from benchmarks.answers import table
from mapopt.dual import kernels
from mapopt.dual.state import Dual
from mapopt.dual.updates import MPLP
from mapopt.goal import Goal
from mapopt.run import Run

ENTRIES = 50_000_000  # 400 MB


def milliseconds(call: Callable[[], object]) -> float:
    return 1000 * float(np.median(timeit.repeat(call, number=1, repeat=15)))


def dual_of(model: mapopt.Model) -> Dual:
    dual = Dual(Goal.of(Run(model)).graph)
    dual.rule = MPLP
    return dual


def against_reading(labels: int) -> list[object]:
    edge, model = np.arange(ENTRIES // labels**2), mapopt.Model()
    count = len(model.add_variables([labels] * (len(edge) // 4 + 1)))
    scopes = np.column_stack([edge // 4, (edge // 4 + 1 + edge % 4) % count])
    model.add_factors(scopes, np.random.default_rng(0).random((len(edge), labels, labels)))
    dual = dual_of(model)
    values = dual.graph.pairs.values
    read, sweep = min(milliseconds(values.sum), milliseconds(values.max)), milliseconds(dual.sweep)
    return [f"{labels} x {labels}", f"{read:.1f}", f"{sweep:.1f}", f"{sweep / read:.2f}"]


def against_mplp2(folder: Path, row: dict[str, str]) -> list[object]:
    sweep = milliseconds(dual_of(mapopt.read(folder / row["file"])).sweep)
    return [row["file"], row["sweep_ms"], f"{sweep:.3f}", f"{float(row['sweep_ms']) / sweep:.0f}"]


def vector_minima() -> int:
    """How many packed minimum instructions a fresh compilation of the sweep has."""
    dual = dual_of(mapopt.problems.dense_random(5))
    fresh = type(kernels.ascend)(kernels.ascend.py_func, targetoptions=kernels.ascend.targetoptions)
    fresh(dual.core, dual.dense, 0.0, MPLP, 1)
    return sum(text.count("minpd") + text.count("fcmgt\tv") for text in fresh.inspect_asm().values())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sweeps", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="has an mplp2.csv")
    folder = parser.parse_args().folder
    print(f"Packed minimum instructions in the sweep: {vector_minima()}\n")
    print(table(["Tables", "Read, ms", "Sweep, ms", "Ratio"], [against_reading(size) for size in (81, 27)]))
    if folder:
        with open(folder / "mplp2.csv", newline="", encoding="utf-8") as file:
            rows = [against_mplp2(folder, row) for row in csv.DictReader(file) if row["sweep_ms"]]
        print("\n" + table(["File", "MPLP2, ms", "Sweep, ms", "Speed-up"], rows))


if __name__ == "__main__":
    main()
