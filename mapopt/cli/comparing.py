"""``mapopt compare``."""

import csv
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from mapopt.cli.commands import INTERRUPTED, Evidence, Format, Index, Json, Problem, Seed, Sense
from mapopt.cli.saving import check_picture, save_all
from mapopt.cli.scheduling import Scheduler, connection
from mapopt.cli.terminal import announcing_compilation, live_line
from mapopt.errors import InputError
from mapopt.outputs import check_outputs
from mapopt.reading import read
from mapopt.text import inert, number, percent, plain

Record = dict[str, Any]

UNWRAPPED = 10_000  # columns: a table that is too wide must not have its digits cut
LEGEND = "> highs did not prove, so the true speed-up is larger.  < this method did not.  ? neither did."


def compare(
    files: Annotated[list[Path], typer.Argument(metavar="FILE")],
    problem: Problem = None,
    methods: Annotated[str, typer.Option(metavar="M,M", help="The methods to run.")] = "auto,highs",
    time_limit: Annotated[float, typer.Option(metavar="S", help="Seconds for each solve.")] = 60.0,
    threads: Annotated[int, typer.Option(metavar="N", help="Threads for each solve.")] = 1,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    evidence: Evidence = None,
    index: Index = None,
    sense: Sense = None,
    format: Format = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the records as .json or .csv.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the times, and for one file the convergence.")
    ] = None,
    profile: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a performance profile.")] = None,
) -> None:
    """Time several methods against HiGHS on each file."""
    from mapopt.compare import BASELINE, compare_all

    if as_json and as_csv:
        raise InputError("choose one of --json and --csv")
    if evidence and len(files) > 1:
        raise InputError("--evidence belongs to one model, so give one file")
    for picture in plot, profile:
        check_picture(picture)
    if output and output.suffix.lower() not in _SAVERS:
        raise InputError("a comparison is saved as .json or .csv, and drawn by --plot", str(output))
    check_outputs([output, plot, profile], inputs=[*files, evidence])
    results: dict[str, Any] = {}
    names, records = [name.strip() for name in methods.split(",")], []
    printer = _print_json if as_json else _print_csv if as_csv else partial(_print_table, baseline=BASELINE)
    try:
        with announcing_compilation(), connection(scheduler) as client, live_line() as show:
            options: dict[str, Any] = {"index": index, "sense": sense, "format": format, "evidence": evidence}
            # All are read first, so that a bad file shows before the others' time is spent.
            models = [read(file, problem, **options) for file in files]
            callback = show and partial(_show, show, files)
            settings = {"time_limit": time_limit, "threads": threads, "seed": seed}
            compared = compare_all(models, names, executor=client, callback=callback, **settings)
            for file, entries in zip(files, compared, strict=True):
                records += [{"file": str(file)} | entry.to_dict() for entry in entries.values()]
                results = {name: entry.result for name, entry in entries.items() if len(files) == 1}
                if records[-1]["stop_reason"] == "interrupted":
                    raise typer.Exit(INTERRUPTED)
    finally:
        if records:
            printer(records)
            pictures = (plot, partial(_draw, records, results)), (profile, partial(_draw_profile, records))
            save_all([(output, partial(_save, records)), *pictures])


def _save(records: list[Record], path: Path) -> None:
    with open(path, "w", encoding="utf-8") as file, redirect_stdout(file):
        _SAVERS[path.suffix.lower()](records)


def _draw(records: list[Record], results: dict[str, Any], path: Path) -> None:
    from mapopt.plot import plot_bounds, plot_times
    from mapopt.plot.figures import new_axes

    if not results:
        plot_times(records, path)
        return
    left, right = new_axes(path, 2)
    plot_times(records, ax=left)
    plot_bounds(results, path, right)


def _draw_profile(records: list[Record], path: Path) -> None:
    from mapopt.plot import plot_profile

    plot_profile(records, path)


def _show(show: Callable[[str, Any], None], files: list[Path], place: int, method: str, point: Any) -> None:
    show(f"{method} on {files[place].name}", point)


def _print_json(records: list[Record]) -> None:
    print(json.dumps({"results": records}, allow_nan=False))


def _print_csv(records: list[Record]) -> None:
    writer = csv.DictWriter(sys.stdout, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(record | {"file": inert(record["file"])} for record in records)


_SAVERS = {".json": _print_json, ".csv": _print_csv}


def _print_table(records: list[Record], baseline: str) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    figures = (Column(name, justify="right") for name in ("objective", "bound", "gap", "seconds", "speed-up"))
    table = Table("file", "method", "status", *figures, box=None, pad_edge=False)
    raced = {record["file"] for record in records if record["method"] == baseline}
    marks = [
        _speedup(each) if each["file"] in raced and each["method"] != baseline else "" for each in records
    ]
    for record, mark in zip(records, marks, strict=True):
        words = plain(record["file"]), record["method"], record["status"]
        gap = 0.0 if record["status"] == "optimal" else record["gap"]  # as in a summary
        values = number(record["objective"]), number(record["bound"]), percent(gap)
        table.add_row(*map(Text, (*words, *values, f"{record['seconds']:.3f}", mark)))
    Console(width=UNWRAPPED).print(table)
    if any(mark.startswith(("<", ">", "?")) for mark in marks):
        print(f"\n{LEGEND}")


def _speedup(record: Record) -> str:
    if (speedup := record["speedup"]) is None:
        return "?"
    return record["speedup_relation"].strip("=") + (
        f"{speedup:.3g}x" if speedup < 100 else f"{speedup:,.0f}x"
    )
