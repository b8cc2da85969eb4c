"""A result for people to read."""

from itertools import islice
from typing import TYPE_CHECKING, Any

from mapopt.cli.terminal import number, percent, plain

if TYPE_CHECKING:
    from mapopt.model import Result

MAX_SHOWN = 40  # entries of each part of a solution; --json and -o have them all
_STOPS = {
    "gap": "reached the requested gap",
    "stalled": "the bound stalled",
    "time_limit": "reached the time limit",
    "interrupted": "interrupted",
}


def summary(result: "Result") -> str:
    stop = _STOPS.get(result.stop_reason)
    lines = [("status", f"{result.status} ({stop})" if stop else result.status)]
    if result.objective is not None:
        lines.append(("objective", f"{number(result.objective)} ({result.sense})"))
    if result.bound is not None:
        lines.append(("bound", number(result.bound)))
    if result.gap is not None:
        lines.append(("gap", percent(result.gap)))
    lines.append(("time", f"{result.seconds:.3f} s ({result.method})"))
    lines += [(plain(name), _entries(part)) for name, part in (result.solution or {}).items()]
    width = max(len(name) for name, _ in lines)
    return "\n".join(f"{name:{width}}  {text}" for name, text in lines)


def _entries(part: Any) -> str:
    if not isinstance(part, dict | list):
        return plain(str(part))
    words = (f"{name}={label}" for name, label in part.items()) if isinstance(part, dict) else map(str, part)
    text = plain(", ".join(islice(words, MAX_SHOWN))) or "(none)"
    return text if len(part) <= MAX_SHOWN else f"{text}, ... ({len(part):,} in all; --json prints them)"
