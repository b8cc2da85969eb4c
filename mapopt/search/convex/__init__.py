"""The search for binaries under a convex quadratic cost and a few linear rows."""

from mapopt.search.convex.tree import ConvexProver, convex_prover

__all__ = ["ConvexProver", "convex_prover"]
