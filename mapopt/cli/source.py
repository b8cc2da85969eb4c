"""Where a command's model comes from, and which files of its own it can write."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import mapopt
from mapopt.cli.commands import Evidence, Format, Index, Sense

if TYPE_CHECKING:
    from mapopt.model import Model, Result

Writer = Callable[["Result", Path], object]


@dataclass(kw_only=True)
class Source:
    """The fields are the arguments and options of a command. A subclass's docstring is its summary.

    Subclasses are ``@dataclass(kw_only=True)`` too, and may declare ``path`` again with other help.
    """

    path: Annotated[Path, typer.Argument(metavar="FILE", help="It may end in .gz, .xz or .bz2.")]
    problem: str | None = field(default=None, init=False)  # the command's name

    def load(self) -> "Model":
        return mapopt.read(path=self.path, problem=self.problem)

    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        listed = [value if isinstance(value, list) else [value] for value in vars(self).values()]
        return [item for items in listed for item in items if isinstance(item, Path)]

    def writers(self, model: "Model") -> dict[str, Writer]:
        """What ``-o`` writes for this problem alone, by suffix such as ``".geojson"``.

        They come before those of every model: JSON, its ``picture``, and its ``table(result)`` as CSV.
        A writer is only called for a result that has a solution.
        """
        return {}


@dataclass(kw_only=True)
class ProblemFile(Source):
    """A file in one of a named problem's formats."""

    index: Index = None
    sense: Sense = None
    format: Format = None

    def load(self) -> "Model":
        return mapopt.read(
            path=self.path, problem=self.problem, index=self.index, sense=self.sense, format=self.format
        )


@dataclass(kw_only=True)
class ModelFile(Source):
    """Solve a general model: UAI, WCSP, OPB, MPS or LP."""

    evidence: Evidence = None
    sense: Sense = None
    format: Format = None

    def load(self) -> "Model":
        return mapopt.read(path=self.path, evidence=self.evidence, sense=self.sense, format=self.format)
