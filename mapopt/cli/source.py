"""Where a command's model comes from, and which files of its own it can write."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mapopt.cli.commands import Evidence, Format, Index, Problem, Sense
from mapopt.errors import InputError
from mapopt.reading import looks_like_table, read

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
        return read(self.path, self.problem)

    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        listed = [value if isinstance(value, list) else [value] for value in vars(self).values()]
        paths = [item for items in listed for item in items if isinstance(item, Path)]
        workbooks = [Path(str(path).rpartition("#")[0]) for path in paths if "#" in path.name]
        return paths + workbooks

    def refuse(self, reason: str, *options: str) -> None:
        """Refuse any of these options that was given, since it would have no effect."""
        for option in options:
            if getattr(self, option) is not None:
                raise InputError(f"--{option.replace('_', '-')} {reason}")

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
        return read(self.path, self.problem, index=self.index, sense=self.sense, format=self.format)

    def load_file(self, hint: str) -> "Model":
        """Read one of the problem's formats. If that fails on what seems a table, give the hint too."""
        from mapopt import formats

        try:
            return formats.read(
                self.path, self.problem, index=self.index, sense=self.sense, format=self.format
            )
        except InputError as error:
            if self.format or not (looks_like_table(self.path) and self.path.exists()):
                raise
            raise InputError(f"{hint}. As a file of the whole problem, it is refused: {error}") from None

    def refuse_file_options(self) -> None:
        self.refuse("does not apply to tables", "index", "sense", "format")


@dataclass(kw_only=True)
class ModelFile(ProblemFile):
    """Solve a general model: UAI, WCSP, OPB, MPS, LP, or a saved one."""

    problem: Problem = None
    evidence: Evidence = None

    def load(self) -> "Model":
        options: dict[str, Any] = {"index": self.index, "sense": self.sense, "format": self.format}
        return read(self.path, self.problem, evidence=self.evidence, **options)
