"""The files that a solving command writes."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mapopt.cli.source import Source, Writer
from mapopt.errors import InputError
from mapopt.outputs import write_atomically

if TYPE_CHECKING:
    from mapopt.model import Model, Result

Files = list[tuple[Path | None, Callable[[Path], object]]]

PICTURES = ".png", ".svg", ".pdf"
NOT_JSON = ".csv", ".tsv", ".xlsx", ".geojson", ".jpg", ".jpeg", *PICTURES  # JSON under these would mislead


def as_json(result: "Result") -> str:
    return json.dumps(result.to_dict(), allow_nan=False)


def check_picture(path: Path | None) -> None:
    if path and path.suffix.lower() not in PICTURES:
        raise InputError(f"a picture's name must end in one of {', '.join(PICTURES)}", str(path))


def writer_for(path: Path, source: Source, model: "Model") -> Writer:
    """What ``-o`` writes to a file of this name."""
    writers: dict[str, Writer] = {}
    if hasattr(model, "table"):
        writers[".csv"] = partial(_write_table, model)
    if getattr(model, "picture", None):
        writers |= dict.fromkeys(PICTURES, _write_picture)
    writers |= source.writers(model)
    suffix = path.suffix.lower()
    if suffix in writers:
        return partial(_write_solution, writers[suffix])
    if suffix in _WHOLE_RESULTS:
        return _WHOLE_RESULTS[suffix]
    if suffix in NOT_JSON:
        kinds = ", ".join([".json", *writers])
        raise InputError(f"this result cannot be saved as {suffix}, only as {kinds}", str(path))
    return lambda result, path: path.write_text(as_json(result) + "\n")


def _write_solution(write: Writer, result: "Result", path: Path) -> None:
    if result.solution is None:
        raise InputError(f"there is no solution to write, since the status is {result.status}")
    write(result, path)


def _write_table(model: Any, result: "Result", path: Path) -> None:
    from mapopt.tables import write_csv

    write_csv(model.table(result), path)


def _write_picture(result: "Result", path: Path) -> None:
    from mapopt.plot import plot_solution

    plot_solution(result, path)


def _write_labels(result: "Result", path: Path) -> None:
    """The result file of the UAI competitions, whose first line is the suffix."""
    from mapopt.formats import uai

    path.write_text(uai.answer(result, path.suffix[1:].upper()))


def _write_saved(result: "Result", path: Path) -> None:
    from mapopt.formats import save

    save(result, path)


_WHOLE_RESULTS: dict[str, Writer] = {".mpe": _write_labels, ".map": _write_labels, ".mapopt": _write_saved}


def save_all(files: Files, earlier: Iterable[str] = ()) -> None:
    """Write each file that was asked for, even if another fails. ``earlier`` failures are raised too."""
    failures = list(earlier)
    for path, write in files:
        try:
            if path:
                write_atomically(path, write)
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("; ".join(failures))
