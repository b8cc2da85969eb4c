"""``mapopt verify``."""

from pathlib import Path
from typing import Annotated

import typer

import mapopt
from mapopt.cli.commands import Evidence, Format, Index, Problem, Sense
from mapopt.cli.terminal import announcing_compilation
from mapopt.reading import read

NOT_PROVED = 1


def verify(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The file that was solved.")],
    certificate: Annotated[Path, typer.Argument(metavar="CERTIFICATE", help="A file from --certificate.")],
    problem: Problem = None,
    evidence: Evidence = None,
    index: Index = None,
    sense: Sense = None,
    format: Format = None,
) -> None:
    """Check a certificate of a bound, in exact arithmetic."""
    with announcing_compilation():
        solved = read(model, problem, index=index, evidence=evidence, format=format, sense=sense)
    verdict = mapopt.verify(solved, certificate)
    print(verdict.message)
    if not verdict:
        raise typer.Exit(NOT_PROVED)
