"""``mapopt independent-set``, whose arguments serve every problem of choosing nodes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mapopt.cli.source import ProblemFile

if TYPE_CHECKING:
    from mapopt.model import Model


@dataclass(kw_only=True)
class GraphFile(ProblemFile):
    nodes: Annotated[
        Path | None, Option(metavar="TABLE", help="All the nodes and their weights, beside a table of edges.")
    ] = None
    weight: Annotated[
        str | None,
        Option(metavar="NAME", help="The nodes' column or attribute of weights.  [default: weight]"),
    ] = None
    ends: Annotated[
        str | None,
        Option(metavar="COLUMN,COLUMN", help="The two nodes of an edge.  [default: source,target]"),
    ] = None

    def load(self) -> "Model":
        if not (self.nodes or self.weight or self.ends):
            return super().load()
        from mapopt import problems
        from mapopt.tables import read_graph

        self.refuse_file_options()
        ends = None if self.ends is None else self.ends.split(",")
        graph = read_graph(self.path, self.nodes, weight=self.weight or "weight", ends=ends)
        return getattr(problems, str(self.problem).replace("-", "_"))(graph)
