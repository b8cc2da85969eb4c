"""Pair tables that depend only on the distance between two labels: Potts, truncated linear and quadratic.

Such a table is its first row, the ``profile``. Only distances below its ``band`` cost less than the last
entry, the cap, so the message to label ``x`` is

    min(least of other + cap, min over |x - y| < band of other[y] + profile[|x - y|]).

A narrow band is read whole, four labels at a time. In a wide one whose profile grows as the distance to
the ``power`` 1 or 2, a lower envelope finds the best ``y`` (Felzenszwalb and Huttenlocher 2006). Either
way a hard message to K labels takes O(K) steps; a smoothed one takes K times the band.
"""

import numpy as np

from mapopt.arrays import Array, Floats, Ints, Offsets
from mapopt.factors.softness import least_of, mass_of, softened
from mapopt.jit import helper, inline, kernel
from mapopt.lanes import WIDTH, add, decay, decays, load, minimum, multiply, splat, store, subtract, take

LEAST_SIZE = 5  # labels; smaller tables are as quick to read whole
WIDE = 24  # up to this band, vector instructions beat the envelope
ROOM = 3  # numbers that a message needs for each label: the envelope keeps its stack after the result
SLACK = 4 * float(np.finfo(np.float64).eps)  # what rounding may have done to a linear or quadratic profile


def recognise(values: Floats, offset: Offsets, sizes: Array) -> tuple[Ints, Ints]:
    """Each table's band, and the power of a wide one; 0 where there is none. ``sizes`` has their shapes."""
    band, power = np.zeros(len(offset), np.int32), np.zeros(len(offset), np.int32)
    _recognise(values, offset, sizes[:, 0] * (sizes[:, 0] == sizes[:, 1]), band, power)
    return band, power


@kernel
def _recognise(values: Floats, offset: Offsets, sizes: Offsets, band: Ints, power: Ints) -> None:
    for edge, size in enumerate(sizes):
        if edge and offset[edge] == offset[edge - 1] and size == sizes[edge - 1]:
            band[edge], power[edge] = band[edge - 1], power[edge - 1]
        elif size >= LEAST_SIZE:
            table = values[offset[edge] :]
            band[edge] = _band(table, size)
            for exponent in range(1, 3 if band[edge] > WIDE else 1):
                power[edge] = exponent if _grows_as(table, band[edge], exponent) else power[edge]


@inline
def _band(table: Floats, size: int) -> int:
    band, cap = 1, table[size - 1]
    for row in range(size - 1, -1, -1):  # most other tables fail at once in the last row
        for column in range(size):
            entry = table[row * size + column]
            if entry != table[abs(row - column)] or entry > cap:
                return 0
            band = max(band, column - row + 1) if entry < cap else band
    return band


@inline
def _raised(distance: int, power: int) -> int:
    return distance if power == 1 else distance * distance


@inline
def _slope(profile: Floats, band: int, power: int) -> float:
    return (profile[band - 1] - profile[0]) / _raised(band - 1, power)


@inline
def _grows_as(profile: Floats, band: int, power: int) -> bool:
    slope, slack = _slope(profile, band, power), SLACK * (abs(profile[0]) + abs(profile[band - 1]))
    fits = 0 < slope < np.inf
    for distance in range(band + 1):
        error = profile[distance] - profile[0] - slope * _raised(distance, power)
        fits &= error <= slack and (error >= -slack or distance == band)
    return fits


@inline
def send(profile: Floats, band: int, power: int, other: Floats, out: Floats, temperature: float) -> None:
    """For each label, the soft minimum over the other end's labels of the table plus ``other``."""
    best = least_of(other)
    capped = splat(best + profile[len(profile) - 1])
    if power:
        _envelope(profile, band, power, other, out)
    for label in range(0, len(other), WIDTH):
        near = load(out, label) if power else add(take(other, label), splat(profile[0]))
        for distance in range(1, 0 if power else band):
            nearer = minimum(take(other, label - distance), take(other, label + distance))
            near = minimum(near, add(nearer, splat(profile[distance])))
        store(out, label, minimum(near, capped))
    if temperature > 0:
        _soften(profile, band, other, best, out, temperature)


@helper
def _soften(profile: Floats, band: int, other: Floats, best: float, out: Floats, temperature: float) -> None:
    """Every label has the weight of the cap, and those within the band have what they weigh beyond that."""
    cap, coldness = profile[len(profile) - 1], splat(1 / temperature)
    everywhere = splat(mass_of(other, best, temperature))
    for label in range(0, len(other), WIDTH):
        hard = load(out, label)
        mass = multiply(everywhere, decays(multiply(subtract(splat(best + cap), hard), coldness)))
        for step in range(1 - band, band):
            entry = profile[abs(step)]
            above = subtract(add(take(other, label + step), splat(entry)), hard)
            beyond = 1 - decay((cap - entry) / temperature)
            mass = add(mass, multiply(splat(beyond), decays(multiply(above, coldness))))
        store(out, label, softened(hard, mass, temperature))


@helper
def _envelope(profile: Floats, band: int, power: int, other: Floats, out: Floats) -> None:
    """The minima without the cap. A stack has the labels that are the best somewhere, and from where on."""
    size, slope = len(other), _slope(profile, band, power)
    sources, onsets, top = out[size:], out[2 * size :], -1
    for label in range(size):
        if other[label] == np.inf:
            continue
        onset = -np.inf
        while top >= 0:
            rival = int(sources[top])
            onset = _crossing(rival, label, (other[label] - other[rival]) / slope, power)
            if onset > onsets[top]:
                break
            top -= 1
        top += 1
        sources[top], onsets[top] = label, onset if top else -np.inf
    for label in range(size - 1, -1, -1):
        while top > 0 and onsets[top] > label:
            top -= 1
        source = int(sources[top]) if top >= 0 else label
        out[label] = other[source] + profile[abs(label - source)]


@inline
def _crossing(left: int, right: int, rise: float, power: int) -> float:
    """From where on the right label is the better, if it starts ``rise`` slopes above the left one."""
    if power == 2:
        return (left + right + rise / (right - left)) / 2
    return (left + right + rise) / 2 if abs(rise) < right - left else rise * np.inf
