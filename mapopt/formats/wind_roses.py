"""Wind roses: a table of frequencies, or the YAML of IEA Wind Task 37.

A table has a line of speeds, then a line for each direction with its frequencies. Under the headings
``direction speed frequency`` it has a line for each wind instead. Above it, lines such as ``turbines 30``
may describe the site.
"""

import re
from typing import Any

import numpy as np

from mapopt.arrays import Matrix
from mapopt.errors import InputError
from mapopt.formats.named import Files, single
from mapopt.formats.tokens import spell
from mapopt.problems.wind_farms import Turbine, WindFarm, WindRose, grid_cells, wind_farm, wind_rose

LAYOUTS = ["windrose_table", "iea37_yaml"]
_SETTINGS = {"turbines": int, "grid": int, "cell": float, "spacing": float}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_COLUMNS = r"(wind.?)?dir|wd", r"(wind.?)?speed|ws", r"freq|prob"  # how the headings of a list of winds begin

Line = tuple[int, list[str]]  # its number, and its cells


def site(data: bytes, layouts: list[str]) -> tuple[WindRose, dict[str, Any]]:
    """The rose, and the arguments of ``wind_farm`` that the file sets."""
    text = "\n".join(data.decode(errors="replace").splitlines())
    if layouts == ["iea37_yaml"] or (len(layouts) > 1 and re.search(r"^definitions:", text, re.MULTILINE)):
        return _iea37(text), {}
    lines = [(number, cells) for number, line in enumerate(text.splitlines(), 1) if (cells := _cells(line))]
    settings = {cells[0]: _setting(number, cells) for number, cells in lines if cells[0] in _SETTINGS}
    return _table([line for line in lines if line[1][0] not in _SETTINGS]), settings


def _cells(line: str) -> list[str]:
    """Where anything else separates the numbers of a line, its commas are decimal marks."""
    line = line.partition("#")[0].lower()
    line = re.sub(r'"(\d+),(\d+)"', r"\1.\2", line).replace('"', "")
    line = line.replace(",", "." if re.search(r"[;|\t]|\d +\d", line) else ";")
    separator = r"[;|\t]" if re.search(r"[;|\t]", line) else " "
    return [cell.strip() for cell in re.split(separator, line) if cell.strip()]


def _setting(number: int, cells: list[str]) -> float:
    try:
        (value,) = map(_SETTINGS[cells[0]], cells[1:])
    except ValueError:
        kind = "whole " * (_SETTINGS[cells[0]] is int)
        raise InputError(f"expected one {kind}number after {cells[0]!r}", line=number) from None
    return value


def _table(lines: list[Line]) -> WindRose:
    for at, (_, cells) in enumerate(lines):
        found = [[re.match(start, cell) is not None for cell in cells] for start in _COLUMNS]
        if len(cells) == 3 and all(map(any, found)):
            direction, speed, frequency = _rows(lines[at + 1 :], 3).T[np.argmax(found, axis=1)]
            (directions, row), (speeds, column) = (
                np.unique(x, return_inverse=True) for x in (direction, speed)
            )
            table = np.zeros((len(directions), len(speeds)))
            np.add.at(table, (row, column), frequency)
            return wind_rose(directions, speeds, table)
        header = [cell.removesuffix("m/s").strip() for cell in cells]
        header = header[not _NUMBER.fullmatch(header[0]) :]
        below = lines[at + 1][1] if at + 1 < len(lines) else [""]
        if header and all(map(_NUMBER.fullmatch, header)) and _NUMBER.fullmatch(below[0]):
            rows = _rows(lines[at + 1 :], 1 + len(header))
            return wind_rose(rows[:, 0], list(map(float, header)), rows[:, 1:])
    raise InputError(
        "there is no wind rose: expected a line of speeds, then each direction and its frequencies"
    )


def _rows(lines: list[Line], width: int) -> Matrix:
    """The numbers under a header. A line of totals, or one without numbers, may end them."""
    rows = []
    while lines and (
        lines[-1][1][0].startswith(("total", "sum")) or not any(map(_NUMBER.match, lines[-1][1]))
    ):
        lines = lines[:-1]
    for number, cells in lines:
        odd = next((cell for cell in cells if not _NUMBER.fullmatch(cell)), None)
        if odd is not None:
            raise InputError(f"expected a number, not {odd[:40]!r}", line=number)
        if len(cells) != width:
            raise InputError(f"expected {width} numbers, to fit the header, not {len(cells)}", line=number)
        rows.append(list(map(float, cells)))
        if min(rows[-1][1:]) < 0:
            raise InputError("speeds and frequencies must be at least 0", line=number)
    return np.reshape(rows, (-1, width))


def _iea37(text: str) -> WindRose:
    import yaml

    try:
        wind = yaml.safe_load(text)["definitions"]["wind_inflow"]["properties"]
        parts = wind["direction"]["bins"], wind["speed"]["default"], wind["probability"]["default"]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"this is not YAML: {getattr(error, 'problem', error)}", line=mark and mark.line + 1
        ) from None
    except (KeyError, TypeError):
        needed = "direction.bins, speed.default and probability.default"
        raise InputError(f"expected {needed} under definitions.wind_inflow.properties") from None
    return wind_rose(*parts)


def _read(data: bytes, layouts: list[str]) -> WindFarm:
    rose, settings = site(data, layouts)
    return wind_farm(rose, **settings)


def _written(problem: WindFarm) -> tuple[str, WindFarm]:
    rose, cell, grid = problem.rose, 2 * float(problem.cells[0, 0]), round(len(problem.cells) ** 0.5)
    if problem.turbine != Turbine() or cell <= 0 or not np.array_equal(problem.cells, grid_cells(grid, cell)):
        raise InputError("a wind rose's file holds only the classic turbine on a square grid; use .opb")
    settings: dict[str, Any] = {
        "turbines": problem.turbines,
        "grid": grid,
        "cell": cell,
        "spacing": problem.spacing,
    }
    lines = [f"{name} {spell([value])}" for name, value in settings.items()]
    lines += (
        f"direction {spell(rose.speeds)}",
        *map(spell, np.column_stack([rose.directions, rose.probability])),
    )
    return "\n".join([*lines, ""]), wind_farm(rose, **settings)


FILES = {"wind-farm": Files(WindFarm, LAYOUTS, single(_read), _written)}
