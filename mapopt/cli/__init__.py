"""The command line. Modules here import the library inside functions, so that ``--help`` is quick."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from mapopt import __version__
from mapopt.cli.commands import INTERRUPTED, REFUSED, new_app
from mapopt.cli.comparing import compare
from mapopt.cli.converting import convert
from mapopt.cli.frontiers import add_frontier_command
from mapopt.cli.generating import generate
from mapopt.cli.marginalising import marginals
from mapopt.cli.solving import add_solving_commands
from mapopt.cli.verifying import verify
from mapopt.errors import InputError
from mapopt.named import PROBLEMS
from mapopt.text import plain


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mapopt {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Combinatorial optimization by message passing on constrained Markov random fields."""


def _compile() -> None:
    """Compile all the kernels now, so that no solve has to."""
    from mapopt.warmup import fill_cache

    print("Compiling takes a minute or two, unless the kernels are cached.", flush=True)
    fill_cache()
    print("All kernels are compiled.")


def _app() -> typer.Typer:
    app = new_app()
    app.callback()(_root)
    add_solving_commands(app, {name: problem.summary for name, problem in PROBLEMS.items()})
    add_frontier_command(app)
    app.command()(marginals)
    app.command()(compare)
    app.command()(convert)
    app.command()(verify)
    app.command(add_help_option=False, context_settings={"ignore_unknown_options": True})(generate)
    app.command("compile")(_compile)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    if arguments is None:  # the process is ours
        atexit.register(gc.freeze)  # or Python's exit would comb through all of numba for garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding
    try:
        _app()(arguments, prog_name="mapopt")
    except (InputError, OSError, MemoryError) as error:
        print(f"mapopt: {plain(str(error) or 'out of memory')}", file=sys.stderr)
        sys.exit(REFUSED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
