"""Agreement between a joint variable and one of its parts.

An edge whose belief is needed, a higher-order table and a cluster each become one more variable,
whose labels are the joint labels. Links tie it to the variables or edges that it covers.
"""

from typing import NamedTuple

from mapopt.arrays import Ints, Offsets, ints, offsets


class Links(NamedTuple):
    """Link ``k`` sorts the labels of two variables into groups, and both must take the same group.

    ``group[offset[k]:offset[k + 1]]`` has the group of each of the parent's labels, then of each of the
    child's. The groups count from 0, and there are ``start[k + 1] - start[k]`` of them.
    """

    parent: Ints
    child: Ints
    start: Offsets
    offset: Offsets
    group: Ints

    def __bool__(self) -> bool:
        return len(self.parent) > 0


NO_LINKS = Links(ints(), ints(), offsets([0]), offsets([0]), ints())
