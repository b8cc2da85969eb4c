"""Clusters over four variables in a ring: what grids need, having no triangles."""

from mapopt.tighten.beliefs import Beliefs
from mapopt.tighten.cuts import Cluster
from mapopt.tighten.rings import frustrated_rings


def squares(beliefs: Beliefs) -> list[Cluster]:
    return frustrated_rings(beliefs, 4)
