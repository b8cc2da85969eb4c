"""Tightening: what a separator sees, what it may return, and the built-in separators.

A separator is any function from ``Beliefs`` to a list of cuts.
"""

from collections.abc import Callable, Iterable

from mapopt.tighten.beliefs import Beliefs
from mapopt.tighten.cliques import cliques
from mapopt.tighten.cuts import Clique, Cluster, Cut, Cycle, OddCycle, RowProduct
from mapopt.tighten.cycles import cycles
from mapopt.tighten.odd_cycles import odd_cycles
from mapopt.tighten.row_products import row_products
from mapopt.tighten.squares import squares
from mapopt.tighten.triplets import triplets

Separator = Callable[[Beliefs], Iterable[Cut]]
Score = Callable[[Beliefs, Cut], float]

SEPARATORS: dict[str, Separator] = {
    "triplets": triplets,
    "squares": squares,
    "cycles": cycles,
    "cliques": cliques,
    "odd-cycles": odd_cycles,
    "row-products": row_products,
}

__all__ = ["SEPARATORS", "Beliefs", "Clique", "Cluster", "Cut", "Cycle", "OddCycle", "RowProduct"]
