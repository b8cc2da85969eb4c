"""Min-sum variable elimination (Bertelè and Brioschi 1972), for graphs of small width."""

from mapopt.search.elimination.prover import Elimination, elimination_prover

__all__ = ["Elimination", "elimination_prover"]
