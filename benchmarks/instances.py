"""What to solve: the rows of a folder's ``catalog.csv``, or seeded models."""

import csv
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import mapopt
from mapopt.arrays import Array
from mapopt.formats.files import load, suffix
from mapopt.problems import GENERATORS

MAX_BUDGET_WEIGHT = 100

# For each suite: a generator, its size and its options. The first is small, and also warms a solver up.
GENERATED: dict[str, list[tuple[str, int, dict[str, Any]]]] = {
    "knapsack": [
        ("knapsack", 50, {}),
        ("knapsack", 1000, {"correlated": True}),
        ("knapsack", 10_000, {}),
    ],
    "multi-knapsack": [
        ("knapsack", 30, {"rows": 3}),
        ("knapsack", 80, {"rows": 5, "correlated": True}),
        ("knapsack", 100, {"rows": 10}),
    ],
    "quadratic-knapsack": [
        ("knapsack", 20, {"pair_density": 0.5}),
        ("knapsack", 60, {"pair_density": 0.25}),
        ("knapsack", 200, {"pair_density": 0.05}),
    ],
    "facility-location": [
        ("facility-location", 20, {}),
        ("facility-location", 50, {"customers": 100, "euclidean": False}),
        ("facility-location", 200, {}),
    ],
    "independent-set": [
        ("independent-set", 40, {}),
        ("independent-set", 500, {"density": 0.008, "weighted": True}),
        ("clique", 100, {"density": 0.7}),
    ],
    "max-cut": [
        ("max-cut", 20, {"density": 0.3}),
        ("max-cut", 40, {"density": 0.5}),
        ("max-cut", 100, {"density": 0.04, "weighted": True, "mixed_signs": True}),
        ("qubo", 60, {"density": 0.2}),
    ],
    "mrf": [("dense-random", 6, {}), ("ising-grid", 15, {}), ("potts-grid", 20, {}), ("spin-glass", 10, {})],
    "constrained": [
        ("knapsack", 15, {"rows": 2, "pair_density": 0.3, "mixed_signs": True}),
        ("knapsack", 50, {"rows": 2, "pair_density": 0.2, "mixed_signs": True}),
        ("knapsack", 50, {"rows": 5, "pair_density": 0.2}),
    ],
}


@dataclass(frozen=True)
class Instance:
    """A file with the options to read it by, or else a generator with its options."""

    suite: str
    name: str
    problem: str  # for a general model, its format
    path: Path | None = None
    options: dict[str, Any] = field(default_factory=dict)
    size: int = 0
    reference: str = ""  # as printed, since the digits say how exact it is
    kind: str = ""
    budget: tuple[int, int] | None = None  # the seed of an added row's weights, and its capacity

    def load(self) -> mapopt.Model:
        if self.path is None:
            model = GENERATORS[self.problem](self.size, **self.options)
        else:
            model = mapopt.read(self.path, **self.options)
        if self.budget:
            variables, weights = budget_row(model, self.budget[0])
            model.add_constraints([weights], variables, "<=", [self.budget[1]])
        return model

    def unpacked(self, folder: Path) -> "Instance":
        """The instance from an uncompressed copy of its file in this folder."""
        if self.path is None or self.path.suffix not in (".gz", ".xz", ".bz2"):
            return self
        copy = folder / self.path.stem
        copy.write_bytes(load(self.path))
        return replace(self, path=copy)


def budget_row(model: Any, seed: int) -> tuple[Any, Array]:
    """The facilities or the nodes of a model, and a weight for each."""
    variables = model.open if hasattr(model, "open") else model.x
    return variables, np.random.default_rng(seed).integers(1, MAX_BUDGET_WEIGHT + 1, len(variables))


def listed(folder: Path) -> list[Instance]:
    """The rows of the catalog, then the files of ``constrained/``."""
    with open(folder / "catalog.csv", newline="", encoding="utf-8") as file:
        instances = [_from_row(folder, row) for row in csv.DictReader(file)]
    paths = sorted(folder.glob("constrained/*.opb"))
    return instances + [Instance("constrained", f"constrained/{path.name}", "opb", path) for path in paths]


def _from_row(folder: Path, row: dict[str, str]) -> Instance:
    path, name = folder / row["file"], row["file"] + (f"#{row['index']}" if row["index"] else "")
    evidence = path.with_name(path.name.removesuffix(".xz") + ".evid")
    options = {
        "problem": row["problem"] or None,
        "index": int(row["index"]) if row["index"] else None,
        "evidence": evidence if evidence.exists() else None,
        "sense": row["sense"] if row["sense"] in ("min", "max") else None,
    }
    reference = row["reference"] if row["kind"] in ("optimal", "best_known") else ""
    problem = row["problem"] or suffix(path)
    return Instance(row["suite"], name, problem, path, options, reference=reference, kind=row["kind"])


def generated(seed: int) -> list[Instance]:
    instances = []
    for suite, recipes in GENERATED.items():
        for problem, size, settings in recipes:
            options = {**settings, "seed": seed}
            name = " ".join([problem, str(size), *(f"{key}={value}" for key, value in options.items())])
            instances.append(Instance(suite, name, problem, options=options, size=size))
    return instances


def matching(instances: list[Instance], pattern: str) -> list[Instance]:
    return [instance for instance in instances if re.search(pattern, instance.name)]
