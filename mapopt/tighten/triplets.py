"""Clusters over three variables (Sontag et al. 2008)."""

from mapopt.tighten.beliefs import Beliefs
from mapopt.tighten.cliques import cliques
from mapopt.tighten.cuts import Cluster, Cut
from mapopt.tighten.rings import frustrated_rings


def triplets(beliefs: Beliefs) -> list[Cut]:
    """Frustrated triangles; failing those, frustrated squares cut in two by a new edge.

    Neither half of a square gains anything alone. Over three conflicts, a triplet is a clique.
    """
    found: list[Cut] = [*frustrated_rings(beliefs, 3), *cliques(beliefs, largest=3)]
    for square in [] if found else frustrated_rings(beliefs, 4):
        for half in (0, 1, 2), (0, 2, 3):
            groups = square.groups and [square.groups[place] for place in half]
            found.append(
                Cluster([square.variables[place] for place in half], groups, promise=square.score / 2)
            )
    return found
