"""A result for people to read, in a terminal or in a notebook."""

from __future__ import annotations

import re
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

from mapopt.text import number, percent, plain

if TYPE_CHECKING:
    from mapopt.model.result import Result

Rows = list[list[str]]

MAX_SHOWN = 40  # entries of each part of a solution; the JSON has them all
MAX_CHANGES = 8  # between an alternative and the best solution
MAX_CONSTRAINTS = 12
WIDTH = 100  # of a line of text
_BREAK = re.compile(r"(?<=[,;]) (?![^\[\]()]*[\])])")  # outside brackets
_STOPS = {
    "gap": "reached the requested gap",
    "stalled": "the bound stalled",
    "time_limit": "reached the time limit",
    "interrupted": "interrupted",
}


def as_text(result: Result) -> str:
    facts = _facts(result)
    width = max(len(plain(name)) for name, _ in facts)
    lines = [
        f"{'' if at else plain(name):{width}}  {line}"
        for name, words in facts
        for at, line in enumerate(_wrapped(plain(words), WIDTH - width - 2))
    ]
    for rows in _tables(result):
        lines += ["", *aligned(rows)]
    return "\n".join(lines)


def as_html(result: Result) -> str:
    def row(cells: list[str], headings: int) -> str:
        tags = ["th"] * headings + ["td"] * len(cells)
        return "".join(
            f'<{tag} style="text-align: left">{_markup(cell)}</{tag}>'
            for tag, cell in zip(tags, cells, strict=False)
        )

    tables = [[row(fact, 1) for fact in _facts(result)]]
    tables += [[row(head, len(head)), *(row(cells, 0) for cells in rest)] for head, *rest in _tables(result)]
    body = "".join(f"<table>{''.join(f'<tr>{cells}</tr>' for cells in rows)}</table>" for rows in tables)
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _markup(words: str) -> str:
    """A dollar sign gets an element of its own, since a notebook reads what lies between two as maths."""
    return escape(plain(words)).replace("$", "<span>$</span>")


def aligned(rows: Rows) -> list[str]:
    cells = [list(map(plain, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _wrapped(words: str, width: int) -> list[str]:
    """Lines that end at commas and semicolons, so that no name or pair is split."""
    first, *others = _BREAK.split(words)
    lines = [first]
    for word in others:
        fits = len(lines[-1]) + len(word) < width
        lines[-1:] = [f"{lines[-1]} {word}"] if fits else [lines[-1], word]
    return lines


def _facts(result: Result) -> Rows:
    stop = _STOPS.get(result.stop_reason)
    facts = [["status", f"{result.status} ({stop})" if stop else result.status]]
    if result.objective is not None:
        facts.append(["objective", f"{number(result.objective)} ({result.sense})"])
    if result.bound is not None:
        facts.append(["bound", number(result.bound)])
    if result.gap is not None:
        facts.append(["gap", percent(0.0 if result.status == "optimal" else result.gap)])
    facts.append(["time", f"{result.seconds:.3f} s ({result.method})"])
    facts += [[str(name), _entries(part)] for name, part in (result.solution or {}).items()]
    if result.conflict:
        facts += [
            ["" if at else "conflict", line] for at, line in enumerate(str(result.conflict).splitlines())
        ]
    facts += [["sensitivity", str(each)] for each in result.sensitivities]
    return facts + [["note", note] for note in getattr(result.model, "notes", ())]


def _entries(part: Any, most: int = MAX_SHOWN) -> str:
    if not isinstance(part, dict | list):
        return _word(part)
    words = (
        (f"{name}={_word(label)}" for name, label in part.items())
        if isinstance(part, dict)
        else map(_word, part)
    )
    text = ", ".join(islice(words, most)) or "(none)"
    return text if len(part) <= most else f"{text}, ... ({len(part):,} in all)"


def _word(item: Any) -> str:
    if isinstance(item, list):
        return f"[{_entries(item, MAX_CHANGES)}]"
    if isinstance(item, tuple):
        return f"({', '.join(map(_word, item))})"
    return number(item) if isinstance(item, float) else str(item)


def _tables(result: Result) -> list[Rows]:
    """Each has headings in its first row."""
    return [rows for rows in (_constraints(result), _alternatives(result)) if len(rows) > 1]


def _constraints(result: Result) -> Rows:
    shown, priced = result.reported_constraints(MAX_CONSTRAINTS)
    rows = [["constraint", "use", "limit", "slack", "LP multiplier" * priced]]
    for use in shown:
        price = "" if not priced or use.multiplier is None else f"{use.multiplier:.4g}"
        rows.append([use.name, number(use.use), use.limit, number(use.slack), price])
    if shown and len(shown) < len(result.constraints):
        rows.append([f"({len(result.constraints):,} in all)", "", "", "", ""])
    return rows


def _alternatives(result: Result) -> Rows:
    rows = [["rank", "objective", "status", "against the best"]]
    for rank, other in enumerate(result.alternatives, 1):
        changes = [
            change
            for name, part in (other.solution or {}).items()
            for change in _changes(name, (result.solution or {})[name], part)
        ]
        rows.append(
            [
                str(rank),
                number(other.objective),
                other.status,
                _entries(changes, MAX_CHANGES) if changes else "",
            ]
        )
    return rows


def _changes(name: str, best: Any, part: Any) -> list[str]:
    """What a set gains and loses, or the entries that differ."""
    if name in ("selected", "open", "matching") and isinstance(part, list):
        before, after = set(best), set(part)
        return [f"+{_word(item)}" for item in part if item not in before] + [
            f"-{_word(item)}" for item in best if item not in after
        ]
    if isinstance(part, list):
        best, part = ({f"{name}[{at}]": item for at, item in enumerate(items)} for items in (best, part))
    elif not isinstance(part, dict):
        best, part = {name: best}, {name: part}
    changed = [f"{key}={_word(item)}" for key, item in part.items() if best.get(key) != item]
    return changed + [f"-{key}" for key in best if key not in part]
