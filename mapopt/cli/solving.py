"""``mapopt solve``, and the command of each named problem."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mapopt
from mapopt.cli.commands import INTERRUPTED, Format, Index, Json, Seed, Sense, add_command
from mapopt.cli.summary import summary
from mapopt.cli.terminal import announcing_compilation, live_line
from mapopt.errors import InputError
from mapopt.methods import METHODS
from mapopt.outputs import check_outputs, write_atomically

if TYPE_CHECKING:
    from mapopt.model import Result

PICTURES = ".png", ".svg", ".pdf"


@dataclass
class _Source:
    """The arguments of ``read``."""

    path: Annotated[Path, typer.Argument(metavar="FILE", help="It may end in .gz, .xz or .bz2.")]
    evidence: Annotated[Path | None, typer.Option(metavar="FILE", help="A UAI evidence file.")] = None
    index: Index = None
    sense: Sense = None
    format: Format = None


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
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a proof of the bound of mplp, lp or pursuit.")
    ] = None


@dataclass
class _Outputs:
    as_json: Json = False
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the result as JSON.")
    ] = None
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"Draw the bound and best solution ({', '.join(PICTURES)})."),
    ] = None
    trace: Annotated[Path | None, typer.Option(metavar="FILE", help="Save them against time, as CSV.")] = None


_GROUPS = _Source, _Options, _Outputs


def add_solving_commands(app: typer.Typer, problems: dict[str, str]) -> None:
    parameters = [parameter for group in _GROUPS for parameter in signature(group).parameters.values()]
    general = [parameter for parameter in parameters if parameter.name != "index"]
    named = [parameter for parameter in parameters if parameter.name != "evidence"]
    add_command(
        app, "solve", "Solve a general model: UAI, WCSP, OPB, MPS or LP.", general, partial(_solve, None)
    )
    for problem, words in problems.items():
        add_command(app, problem, words, named, partial(_solve, problem))


def _solve(problem: str | None, **values: Any) -> None:
    groups: list[Any] = [
        group(**{name: values[name] for name in signature(group).parameters if name in values})
        for group in _GROUPS
    ]
    source, options, outputs = groups
    if outputs.plot and outputs.plot.suffix.lower() not in PICTURES:
        raise InputError(f"a picture's name must end in one of {', '.join(PICTURES)}", str(outputs.plot))
    written = [outputs.output, outputs.plot, outputs.trace, options.certificate]
    check_outputs(written, inputs=[source.path, source.evidence])
    with announcing_compilation():
        model = mapopt.read(problem=problem, **vars(source))
        with live_line() as show:
            result = mapopt.solve(model, **vars(options), callback=show and partial(show, options.method))
    try:
        print(_json(result) if outputs.as_json else summary(result), flush=True)
    finally:  # a closed pipe must not lose the files either
        _save(result, outputs)
    if result.stop_reason == "interrupted":
        raise typer.Exit(INTERRUPTED)


def _json(result: "Result") -> str:
    return json.dumps(result.to_dict(), allow_nan=False)


def _draw(result: "Result", path: Path) -> None:
    from mapopt.plot import plot_bounds

    plot_bounds(result, path)


def _save(result: "Result", outputs: _Outputs) -> None:
    """Write each file that was asked for, even if another fails."""
    writers: list[tuple[Path | None, Callable[[Path], object]]] = [
        (outputs.output, lambda path: path.write_text(_json(result) + "\n")),
        (outputs.trace, result.trace.to_csv),
        (outputs.plot, partial(_draw, result)),
    ]
    failures = []
    for path, write in writers:
        try:
            if path:
                write_atomically(path, write)
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("; ".join(failures))
