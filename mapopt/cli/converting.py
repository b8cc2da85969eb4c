"""``mapopt convert``."""

from pathlib import Path
from typing import Annotated

import typer

from mapopt.cli.commands import Evidence, Format, Index, Problem, Sense
from mapopt.cli.terminal import announcing_compilation
from mapopt.errors import InputError
from mapopt.outputs import check_outputs
from mapopt.reading import read


def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A general model, or a file of --problem.")],
    target: Annotated[
        Path, typer.Argument(metavar="OUT", help="It ends in .uai, .LG, .wcsp, .opb, .mps, .lp or .mapopt.")
    ],
    problem: Problem = None,
    evidence: Evidence = None,
    index: Index = None,
    sense: Sense = None,
    format: Format = None,
) -> None:
    """Write a model in another format, with the same optimum and sense."""
    from mapopt.formats import archive, files, write, writing

    if files.suffix(target) not in (*writing.TEXTS, archive.SUFFIX):
        raise InputError(f"the name must end in {writing.SUFFIXES}, which chooses the format", str(target))
    check_outputs([target], inputs=[source, evidence])
    with announcing_compilation():
        write(read(source, problem, index=index, evidence=evidence, format=format, sense=sense), target)
