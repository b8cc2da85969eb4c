"""The search for variables of many labels under capacities, with each row as an exact knapsack factor."""

from mapopt.search.capacities.tree import CapacityProver, capacity_prover

__all__ = ["CapacityProver", "capacity_prover"]
