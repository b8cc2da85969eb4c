"""What the commands share: exit statuses, options, and the making of commands from lists of parameters."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

import typer

REFUSED = 2  # bad input or usage
INTERRUPTED = 130  # as a shell reports Ctrl-C
HELP_COLUMNS = 110  # at most, in a wide terminal

Index = Annotated[int | None, typer.Option(metavar="N", help="Which instance or budget of the file, from 0.")]
Sense = Annotated[str | None, typer.Option(metavar="min|max", help="The direction of the objective.")]
Format = Annotated[str | None, typer.Option(metavar="NAME", help="The file's format.  [default: detected]")]
Evidence = Annotated[Path | None, typer.Option(metavar="FILE", help="A UAI evidence file.")]
Problem = Annotated[str | None, typer.Option(metavar="P", help="The file's problem, such as knapsack.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed of all random choices.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def new_app() -> typer.Typer:
    """Help and errors are plain text, so brackets in a user's words are never read as markup."""
    return typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": HELP_COLUMNS},
    )


def add_command(
    app: typer.Typer, name: str, summary: str, parameters: Sequence[Parameter], action: Callable[..., None]
) -> None:
    """Add a command that passes these parameters to ``action`` by name."""

    def command(**values: Any) -> None:
        action(**values)

    named = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    command.__signature__ = Signature(named)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    app.command(name, help=summary, short_help=summary.partition("\n")[0])(command)
