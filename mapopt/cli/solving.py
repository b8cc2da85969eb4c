"""``mapopt solve``, and the command of each named problem."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from inspect import getdoc, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mapopt
from mapopt.cli.commands import INTERRUPTED, Json, Seed, add_command
from mapopt.cli.problems import own_sources
from mapopt.cli.saving import PICTURES, Files, as_json, check_picture, save_all, writer_for
from mapopt.cli.scheduling import Scheduler, connection
from mapopt.cli.source import ModelFile, ProblemFile, Source
from mapopt.cli.terminal import announcing_compilation, live_line
from mapopt.cli.whatif import WhatIf
from mapopt.errors import InputError
from mapopt.methods import METHODS
from mapopt.outputs import check_outputs
from mapopt.reading import looks_like_table
from mapopt.text import plain

if TYPE_CHECKING:
    from mapopt.model import Model, Result


@dataclass
class _Options:
    """The arguments of ``solve``."""

    method: Annotated[str, typer.Option(metavar="M", help=f"One of {', '.join(METHODS)}.")] = "auto"
    time_limit: Annotated[float | None, typer.Option(metavar="S", help="Stop after S seconds.")] = None
    gap: Annotated[float, typer.Option(metavar="G", help="Stop at this relative gap; 0.01 is 1%.")] = 0.0
    threads: Annotated[int | None, typer.Option(metavar="N", help="Use N threads.  [default: all cores]")] = (
        None
    )
    seed: Seed = 0
    scheduler: Scheduler = None
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a proof of the bound of mplp, lp or pursuit.")
    ] = None


@dataclass
class _Outputs:
    as_json: Json = False
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Save the result (.json, .mapopt) or the solution (.csv, .png, ...). May be repeated.",
        ),
    ] = None
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"Draw the solution and the convergence ({', '.join(PICTURES)})."),
    ] = None
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the bound and best objective over time, as CSV.")
    ] = None


def add_solving_commands(app: typer.Typer, problems: Mapping[str, str]) -> None:
    """Add ``solve``, a command for each of these problems, and one for each module of ``cli.problems``."""
    sources: dict[Any, type[Source]] = {None: ModelFile, **dict.fromkeys(problems, ProblemFile)}
    for problem, kind in (sources | own_sources()).items():
        groups = kind, _Options, WhatIf, _Outputs
        parameters = [parameter for group in groups for parameter in signature(group).parameters.values()]
        words = problems.get(problem or "") or getdoc(kind) or ""
        add_command(app, problem or "solve", words, parameters, partial(_run, problem, groups))


def _run(problem: str | None, groups: tuple[type, ...], /, **values: Any) -> None:
    source, options, what_if, outputs = (
        group(**{name: values[name] for name in signature(group).parameters}) for group in groups
    )
    source.problem = source.problem or problem
    with announcing_compilation():
        _solve(source, options, what_if, outputs)


def _solve(source: Source, options: _Options, what_if: WhatIf, outputs: _Outputs) -> None:
    saved = outputs.output or []
    check_picture(outputs.plot)
    inputs = [*source.inputs(), *{what_if.warm_start} - {*saved}]  # -o may replace the earlier result
    check_outputs([*saved, outputs.plot, outputs.trace, options.certificate], inputs)
    model = source.load()
    writers = [writer_for(path, source, model) for path in saved]
    question, settings = what_if.change(model), vars(options).copy()
    with connection(settings.pop("scheduler")) as client:
        settings["executor"] = client
        result, failures = _answer(model, settings | question)
        result = what_if.follow_up(result, settings)
    if what_if == WhatIf() and not any(map(looks_like_table, source.inputs())):
        result = replace(result, priced=False)  # a plain solve of a benchmark file is spared the multipliers
    try:
        _print(result, outputs.as_json)
    finally:  # a closed pipe must not lose the files either
        files: Files = [(path, partial(write, result)) for path, write in zip(saved, writers, strict=True)]
        files += [(outputs.trace, result.trace.to_csv), (outputs.plot, partial(_draw, result))]
        save_all(files, failures)
    if result.stop_reason == "interrupted":
        raise typer.Exit(INTERRUPTED)


def _answer(model: "Model", arguments: dict[str, Any]) -> tuple["Result", list[str]]:
    """The result, and why its certificate could not be written, if so."""
    try:
        with live_line() as show:
            return mapopt.solve(model, **arguments, callback=show and partial(show, arguments["method"])), []
    except InputError as error:
        if (result := getattr(error, "result", None)) is None:
            raise
        return result, [str(error)]


def _print(result: "Result", wants_json: bool) -> None:
    from mapopt.model.summary import as_text

    print(as_json(result) if wants_json else as_text(result), flush=True)
    for note in getattr(result.model, "notes", ()) if wants_json else ():
        print(f"mapopt: note: {plain(note)}", file=sys.stderr)


def _draw(result: "Result", path: Path) -> None:
    from mapopt.plot import plot_result

    plot_result(result, path)
