"""What the problems share in putting a solution into the user's words."""

from collections.abc import Hashable, Sequence

from mapopt.arrays import Array, Ints
from mapopt.errors import InputError
from mapopt.model import Result


def assignment_of(result: Result) -> Ints:
    if result.assignment is None:
        raise InputError(f"there is no solution, since the status is {result.status}")
    return result.assignment


def pick(names: Sequence[Hashable], positions: Array) -> list[Hashable]:
    if isinstance(names, range):
        return (names.start + names.step * positions).tolist()
    return list(map(list(names).__getitem__, positions.tolist()))
