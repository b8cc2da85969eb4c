"""The extremes of many costs in one pass. But for the sign, a float's bits sort as its magnitude does."""

import numpy as np

from mapopt.arrays import Floats, Offsets, offsets
from mapopt.jit import kernel, unsigned

_UNSIGNED, _INFINITE = 0x7FFF_FFFF_FFFF_FFFF, 0x7FF0_0000_0000_0000


def largest(values: Floats, start: Offsets) -> Floats:
    """The greatest finite magnitude in each list."""
    return _extremes(values, start)[0]


def smallest(values: Floats) -> float:
    """The least magnitude that is not 0; infinite if there is none."""
    return _extremes(values, offsets([0, len(values)]))[1]


def _extremes(values: Floats, start: Offsets) -> tuple[Floats, float]:
    greatest = np.empty(len(start) - 1)
    words = np.require(values, np.float64, ["C", "W"]).view(np.int64)  # a read-only array would compile anew
    least = _scan(words, offsets(start), greatest.view(np.int64))
    return greatest, float(np.int64(least).view(np.float64))


@kernel
def _scan(words: Offsets, start: Offsets, greatest: Offsets) -> int:
    least = _INFINITE
    for each in range(len(greatest)):
        most = 0
        for index in range(start[each], start[each + 1]):
            magnitude = words[unsigned(index)] & _UNSIGNED
            most = max(most, magnitude if magnitude < _INFINITE else 0)
            least = min(least, magnitude if magnitude else _INFINITE)
        greatest[each] = most
    return least
