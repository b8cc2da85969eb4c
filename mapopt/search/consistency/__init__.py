"""Branch and bound on soft arc consistency, for tables whose LP is weak or slow to reach.

Its bound is below the LP's, but a node costs only what its decision changes, rather than whole sweeps.
"""

from mapopt.search.consistency.prover import ConsistencySearch, setting_up

__all__ = ["ConsistencySearch", "setting_up"]
