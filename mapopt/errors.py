"""The error for bad input, and the limits on sizes."""

from numbers import Integral, Real
from typing import TypeVar

Number = TypeVar("Number", bound=float)

MAX_VARIABLES = 20_000_000
MAX_LABELS = 200_000_000  # over all variables; label numbers must fit 32 bits with room to spare
MAX_ENTRIES = 500_000_000  # of tables, terms or edges: 4 GB of float64
MAX_MAGNITUDE = 1e100  # sums and squares of finite numbers must stay finite


class InputError(ValueError):
    """Bad data or usage. The message names the file and the line, where there are any, and the cause."""

    def __init__(self, cause: str, path: str | None = None, line: int | None = None) -> None:
        self.cause, self.path, self.line = cause, path, line
        place = ", ".join(filter(None, [path, f"line {line}" if line else None]))
        super().__init__(f"{place}: {cause}" if place else cause)


def check_size(count: float, limit: int, what: str) -> None:
    """Refuse a size before anything is allocated for it."""
    if count > limit:
        raise InputError(f"{count:,.0f} {what} are more than the limit of {limit:,}")


def require(name: str, value: Number, kind: type, least: int) -> Number:
    """Check an option, which must be of this kind, int or float, and at least ``least``."""
    if not (isinstance(value, Integral if kind is int else Real) and value >= least):
        noun = "a whole number" if kind is int else "a number"
        raise InputError(f"{name} must be {noun} of at least {least}, not {value!r}")
    return value
