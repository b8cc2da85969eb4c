import csv
import itertools
import runpy
from pathlib import Path

import pytest

import mapopt

ROOT = Path(__file__).parents[2]


def test_the_best_sequences_are_those_of_brute_force():
    example = runpy.run_path(str(ROOT / "examples/protein_design.py"))
    rotamers, pairs = (list(csv.DictReader(path.read_text().splitlines())) for path in example["SAMPLES"])
    rotamers = [row for row in rotamers if row["position"] <= "14"]
    own = {row["rotamer"]: row for row in rotamers}
    pairs = [row for row in pairs if row["second"] in own]
    joint, best = {(row["first"], row["second"]): float(row["energy"]) for row in pairs}, {}
    for poses in itertools.product(
        *(list(group) for _, group in itertools.groupby(own, lambda pose: pose[:2]))
    ):
        energy = sum(float(own[pose]["energy"]) for pose in poses)
        energy += sum(joint.get(pair, 0) for pair in itertools.combinations(poses, 2))
        sequence = "".join(own[pose]["amino_acid"] for pose in poses)
        if sequence.count("L") + sequence.count("F") <= 1:
            best[sequence] = min(energy, best.get(sequence, energy))
    design = example["Design"](
        *({key: [row[key] for row in rows] for key in rows[0]} for rows in (rotamers, pairs))
    )
    design.add_constraint(design.count("LF") <= 1)
    found = {
        each.solution["sequence"]: each.objective for each in mapopt.solve(design, k_best=8).alternatives
    }
    assert list(found.values()) == pytest.approx(sorted(best.values())[:8])
    assert found == pytest.approx({sequence: best[sequence] for sequence in found})
