"""Rules that make a graph smaller or plainer before it is solved, and the loop that applies them."""

from mapopt.search.presolve.loop import RULES, Keeps, Rule, presolve
from mapopt.search.presolve.parts import combine, components

__all__ = ["RULES", "Keeps", "Rule", "combine", "components", "presolve"]
