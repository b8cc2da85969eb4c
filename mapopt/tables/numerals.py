"""Numbers as people write them: ``1234.5``, ``1,234.5``, ``1.234,5``, ``1 234,5`` and ``1'234.5``."""

import polars as pl

MARKS = ".", ","
_SPACES = " \u00a0\u202f\u2009'\u2019"  # these only ever group thousands


def parse(cells: pl.Series, mark: str) -> pl.Series:
    """The cells as numbers with this decimal mark, and null where they are none."""
    grouping = f"[{_SPACES}{',' if mark == '.' else '.'}]"
    whole = rf"([0-9]*|[1-9][0-9]{{0,2}}({grouping}[0-9]{{3}})+)"
    pattern = rf"^[-+]?({whole}([{mark}][0-9]*)?([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
    text = cells.str.strip_chars().str.replace("\u2212", "-", literal=True)
    plain = text.str.replace_all(grouping, "").str.replace(mark, ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~text.str.contains(pattern).fill_null(False), None)


def shown_marks(cells: pl.Series) -> set[str]:
    """The decimal marks that some cell cannot be read without. ``1,5`` shows one, and ``1,500`` none."""
    point, comma = (parse(cells, mark).is_not_null() for mark in MARKS)
    return {mark for mark, only in zip(MARKS, (point & ~comma, comma & ~point), strict=True) if only.any()}


def are_numbers(cells: pl.Series) -> pl.Series:
    """Which cells are numbers, with one mark or the other."""
    point, comma = (parse(cells, mark).is_not_null() for mark in MARKS)
    return point | comma
