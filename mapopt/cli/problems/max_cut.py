"""``mapopt max-cut``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mapopt.cli.problems.independent_set import GraphFile
from mapopt.cli.source import ProblemFile

if TYPE_CHECKING:
    from mapopt.model import Model


@dataclass(kw_only=True)
class CutFile(GraphFile):
    weight: Annotated[
        str | None,
        Option(metavar="NAME", help="The edges' column or attribute of weights.  [default: weight]"),
    ] = None

    def load(self) -> "Model":
        if not (self.nodes or self.weight or self.ends):
            return ProblemFile.load(self)
        from mapopt.problems import max_cut
        from mapopt.tables import read_graph

        self.refuse("does not apply to tables", "index", "format")
        ends = None if self.ends is None else self.ends.split(",")
        graph = read_graph(self.path, self.nodes, weight=None, ends=ends, edge_weight=self.weight or "weight")
        return max_cut(graph, sense=self.sense or "max")
