"""``mapopt generate``: one command for each generator, with that generator's own parameters."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, getdoc, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from mapopt.cli.commands import add_command, new_app
from mapopt.outputs import check_outputs, write_atomically

_OUTPUT = Parameter(
    "output",
    Parameter.KEYWORD_ONLY,
    annotation=Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Where to write. .opb, .uai and .LG choose those formats."
        ),
    ],
)


def generate(arguments: Annotated[list[str] | None, typer.Argument(metavar="KIND SIZE")] = None) -> None:
    """Write a random instance of a problem to a file."""
    from mapopt.problems import GENERATORS

    app = new_app()
    app.info.help = generate.__doc__
    for kind, generator in GENERATORS.items():
        size, *options = signature(generator, eval_str=True).parameters.values()
        size = size.replace(annotation=Annotated[int, typer.Argument(metavar=size.name.upper())])
        words = (getdoc(generator) or "").replace("``", "")
        add_command(app, kind, words, [size, *options, _OUTPUT], partial(_write, generator))
    app(arguments or [], prog_name="mapopt generate")


def _write(generator: Callable[..., Any], output: Path, **options: Any) -> None:
    from mapopt.formats import write

    check_outputs([output])
    write_atomically(output, partial(write, generator(**options)))
