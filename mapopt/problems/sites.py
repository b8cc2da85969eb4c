"""Depots and customers: their names, demands and places, and the distances between them."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mapopt.arrays import Floats, Matrix
from mapopt.errors import MAX_LABELS, check_size

EARTH_RADIUS = 6371.0088  # the mean, in kilometres


class Sites(NamedTuple):
    """What a location problem knows besides its costs.

    ``distances`` is customers by depots. A point is a row (x, y), or (longitude, latitude) in degrees
    where the sites are ``geographic``.
    """

    depots: Sequence[Hashable]
    customers: Sequence[Hashable]
    demands: Floats | None = None
    distances: Matrix | None = None
    depot_points: Matrix | None = None
    customer_points: Matrix | None = None
    geographic: bool = False
    notes: Sequence[str] = ()  # what was assumed in reading them


def distances_between(these: Matrix, those: Matrix, geographic: bool) -> Matrix:
    """Straight lines, or else great circles in kilometres, with a row for each of ``these``."""
    from scipy.spatial.distance import cdist

    check_size(len(these) * len(those), MAX_LABELS, "distances")
    if not geographic:
        return cdist(these, those)
    sines = cdist(_on_sphere(these), _on_sphere(those))  # a chord is the sine of half its angle
    angles = np.arcsin(np.minimum(sines, 1.0, out=sines), out=sines)
    return np.multiply(angles, 2 * EARTH_RADIUS, out=angles)


def _on_sphere(points: Matrix) -> Matrix:
    """On a sphere of diameter 1."""
    longitude, latitude = np.radians(points.T)
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]) / 2


def feature(geometry: str, coordinates: list[Any], **properties: Any) -> dict[str, Any]:
    """A GeoJSON feature."""
    shape = {"type": geometry, "coordinates": coordinates}
    return {"type": "Feature", "geometry": shape, "properties": properties}
