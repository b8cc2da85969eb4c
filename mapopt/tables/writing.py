"""Tables as CSV that a spreadsheet opens safely."""

import csv
from collections.abc import Iterable, Mapping
from numbers import Real
from os import PathLike
from typing import Any

from mapopt.model.numbers import EXACT
from mapopt.text import inert


def _cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT:
        return str(int(value))
    return "" if value is None else str(value) if isinstance(value, Real) else inert(str(value))


def write_csv(columns: Mapping[str, Iterable[Any]], path: str | PathLike[str]) -> None:
    """Write a dict of columns, with the byte-order mark by which spreadsheets know UTF-8."""
    with open(path, "w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows(zip(*(map(_cell, column) for column in columns.values()), strict=True))
