"""Dense tables over two variables."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Offsets, floats, ints, offsets
from mapopt.model.storage import Factors

PADDING = 4  # vector loads run this far past the end of a table


class Pairs(NamedTuple):
    """Edge ``e`` costs ``values[offset[e] + x * size of second + y]`` at label positions ``x`` and ``y``.

    No two edges share both variables, but edges may share a table. ``values`` is never written, may
    hold entries that no edge uses, and goes on for PADDING entries after the last table.
    """

    first: Ints
    second: Ints
    offset: Offsets
    values: Floats

    def __bool__(self) -> bool:
        return len(self.first) > 0

    def as_factors(self) -> Factors:
        scope = np.column_stack([self.first, self.second]).ravel()
        return Factors(2 * np.arange(len(self.first) + 1), scope, self.offset, self.values)


NO_PAIRS = Pairs(ints(), ints(), offsets(), floats())
