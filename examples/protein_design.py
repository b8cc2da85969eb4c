"""Protein design: from rotamer energies to the best sequences, under a constraint on their composition.

    python examples/protein_design.py [ROTAMERS.csv PAIRS.csv]

Each position takes one rotamer: an amino acid in one pose. The energy is the sum of the rotamers' own
energies and those of their pairs. The sample tables are synthetic, and their units arbitrary.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import mapopt
from mapopt.tables import read_table

SAMPLES = [Path(__file__).parent.parent / "problems" / name for name in ("rotamers.csv", "rotamer-pairs.csv")]


class Design(mapopt.Model):
    """A variable for each position, whose labels are its rotamers."""

    def __init__(self, rotamers, pairs):
        super().__init__("min")
        rotamers, pairs = read_table(rotamers), read_table(pairs)
        names, self.positions = rotamers.names("rotamer"), defaultdict(list)
        self.amino_acid = dict(zip(names, rotamers.words("amino_acid"), strict=True))
        for name, position in zip(names, rotamers.words("position"), strict=True):
            self.positions[position].append(name)
        self.taken = {}
        for position, poses in self.positions.items():
            variable = self.add_variable(position, poses)
            self.treat_alike(variable, [self.amino_acid[pose] for pose in poses])  # a sequence has no poses
            self.taken |= {pose: variable[pose] for pose in poses}
        number = {pose: label for label, pose in enumerate(self.taken)}
        labels = np.array([number[name] for name in names])
        self.add_terms(rotamers.numbers("energy"), labels)
        first, second = (labels[pairs.positions(end, names)] for end in ("first", "second"))
        self.add_terms(pairs.numbers("energy"), first, second)

    def count(self, amino_acids):
        """The number of positions that have one of these amino acids."""
        return sum(taken for pose, taken in self.taken.items() if self.amino_acid[pose] in amino_acids)

    def decode(self, assignment):
        poses = list(super().decode(assignment)["assignment"].values())
        return {"sequence": "".join(map(self.amino_acid.get, poses)), "rotamers": poses}


if __name__ == "__main__":
    design = Design(*(sys.argv[1:] or SAMPLES))
    print("unconstrained:", mapopt.solve(design).solution["sequence"])
    design.add_constraint(design.count("K") - design.count("DE") == 0, name="neutral")
    design.add_constraint(design.count("L") <= 1, name="leucines")
    for each in mapopt.solve(design, k_best=5).alternatives:
        print(each.solution["sequence"], f"{each.objective:.2f}", each.status, *each.solution["rotamers"])
