"""HiGHS as a baseline, and as a solver for hard remainders: the formulation and one checked wrapper."""

from mapopt.highs.integer import highs
from mapopt.highs.linear import highs_lp, lp_value

__all__ = ["highs", "highs_lp", "lp_value"]
