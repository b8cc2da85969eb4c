"""Good solutions without proof: decoding, repair and local search."""

from mapopt.primal.local_search import LocalSearch

__all__ = ["LocalSearch"]
