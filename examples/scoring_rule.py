"""Write a scoring rule for cluster pursuit, and plot it against Sontag's.

Usage: python scoring_rule.py [PICTURE]
"""

import sys

import mapopt
from mapopt import problems


def sontag(beliefs, cluster):
    """The gain that the cluster's first update is sure to make."""
    return cluster.score


def undecided(beliefs, cluster):
    """That gain, weighed by how far the cluster's variables are from settling on one label."""
    doubt = sum(1 - beliefs.marginal(variable).max() for variable in cluster.variables)
    return cluster.score * doubt


model = problems.potts_grid(16, labels=3, coupling=3.0, attractive=False)
mapopt.relax(problems.potts_grid(4, coupling=3.0), ["squares"])  # so that neither run pays for loading code
runs = {rule.__name__: mapopt.relax(model, ["squares"], rule, per_round=5) for rule in (sontag, undecided)}
for name, run in runs.items():
    print(f"{name}: bound {run.bound:.3f}, {len(run.cuts)} clusters, {run.trace[-1].sweeps} sweeps")
mapopt.plot_bounds(runs, sys.argv[1] if len(sys.argv) > 1 else "scoring_rule.png")
