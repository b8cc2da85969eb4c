"""Checks that several encodings share: on lists of names, and on totals against capacities."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from mapopt.errors import InputError

ROUNDING = 1e-12  # relative: decimals that add up exactly may not do so in float64


def checked_names(names: Iterable[Hashable] | None, count: int, what: str) -> Sequence[Hashable]:
    """A distinct name for each of ``count`` things, or else their positions."""
    if names is None or (isinstance(names, range) and names == range(count)):
        return range(count)
    listed = names.tolist() if hasattr(names, "tolist") else list(names)
    if len(listed) != count:
        raise InputError(f"{count} {what} need as many names, not {len(listed)}")
    if len(set(listed)) < count:
        raise InputError(f"two {what} are named {Counter(listed).most_common(1)[0][0]!r}")
    return listed


def exceeds(total: Any, capacity: Any) -> Any:
    """Whether a sum is above a capacity by more than its rounding error."""
    return total > capacity + ROUNDING * abs(capacity)
