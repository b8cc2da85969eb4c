"""Tables as CSV that a spreadsheet opens safely."""

import csv
from collections.abc import Iterable, Mapping
from numbers import Real
from os import PathLike
from typing import Any

from mapopt.model.numbers import EXACT

_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def cell(value: Any) -> str:
    """A value as text. Words that a spreadsheet would run as a formula get an apostrophe in front."""
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT:
        return str(int(value))
    text = "" if value is None else str(value)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not isinstance(value, Real) else text


def write_csv(columns: Mapping[str, Iterable[Any]], path: str | PathLike[str]) -> None:
    """Write a dict of columns, with the byte-order mark by which spreadsheets know UTF-8."""
    with open(path, "w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(map(cell, columns))
        writer.writerows(zip(*(map(cell, column) for column in columns.values()), strict=True))
