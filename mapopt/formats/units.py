"""How a file's objective maps back to that of the model it was written from.

UAI can only maximise, and WCSP only minimise whole numbers from 0. So a writer may negate, scale and shift
the objective, which keeps the best assignment, and say so in one word that other programs pass over:
``mapopt:scale=-100.0:offset=2.5:ceiling=inf`` means that the objective is the file's / -100 + 2.5.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats
from mapopt.errors import MAX_MAGNITUDE, InputError
from mapopt.formats.files import Bytes
from mapopt.model import Model
from mapopt.model.numbers import EXACT, MAX_DECIMALS, is_whole

LEAST_DIGITS, MOST_DIGITS = 9, 12  # kept of real costs: what `optimal` promises, and a margin if it fits
_NOTE = re.compile(rb"mapopt:scale=([^\s:]*):offset=([^\s:]*):ceiling=(\S*)")
_NEAR = 256  # a note is within so many bytes of one of the file's ends


class Units(NamedTuple):
    scale: float = 1.0
    offset: float = 0.0
    ceiling: float = math.inf

    @staticmethod
    def of(data: Bytes) -> "Units":
        note = _NOTE.search(data[:_NEAR]) or _NOTE.search(data[-_NEAR:])
        if not note:
            return Units()
        try:
            scale, offset, ceiling = map(float, note.groups())
        except ValueError:
            scale = offset = ceiling = math.nan
        if not (1 <= abs(scale) < math.inf and abs(offset) <= MAX_MAGNITUDE and ceiling > -math.inf):
            raise InputError(f"the note {note[0].decode(errors='replace')!r} is damaged")
        return Units(scale, offset, ceiling)

    def word(self) -> str:
        return "mapopt:" + ":".join(f"{name}={float(value)!r}" for name, value in self._asdict().items())

    def comment(self, mark: str) -> list[str]:
        """The note as a line, if there is anything to say."""
        return [] if self == Units() else [f"{mark} {self.word()}"]

    def sense(self, in_file: str) -> str:
        return in_file if self.scale > 0 else {"min": "max", "max": "min"}[in_file]

    def restore(self, values: Floats) -> None:
        """Turn a file's costs into the model's, in place."""
        if self.scale != 1:
            values /= self.scale

    def complete(self, model: Model) -> Model:
        if self.offset:
            model.add_objective(self.offset)
        if model.sense == "min" and self.ceiling < math.inf:
            model.ceiling = self.ceiling
        return model


def whole_scale(costs: Floats, reach: float) -> float:
    """The power of ten that makes these finite costs whole: exactly, or else to nine digits and decimals.

    ``reach`` is the largest size that a sum of them can have.
    """
    for decimals in range(MAX_DECIMALS + 1):
        if reach * 10.0**decimals < EXACT and is_whole(costs, decimals).all():
            return 10.0**decimals
    zeros = max(0, -math.floor(math.log10(np.abs(costs).max())))
    decimals = min(math.floor(math.log10(EXACT) - math.log10(reach)), zeros + MOST_DIGITS)
    if not zeros + LEAST_DIGITS <= decimals <= math.log10(MAX_MAGNITUDE):
        raise InputError("the costs have too many digits to become whole numbers below 2^53; use .LG or .mps")
    return 10.0**decimals
