"""Exact methods for conflicts: the reductions of independent set, and branch and bound on bitsets."""

from mapopt.search.conflicts.bitset_search import bitset_prover
from mapopt.search.conflicts.reduction import reduce_conflicts

__all__ = ["bitset_prover", "reduce_conflicts"]
