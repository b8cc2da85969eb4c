"""Exact and heuristic searches for binaries under a few linear rows."""

from mapopt.search.linear.knapsack import knapsack_prover
from mapopt.search.linear.simplex import simplex_prover

__all__ = ["knapsack_prover", "simplex_prover"]
