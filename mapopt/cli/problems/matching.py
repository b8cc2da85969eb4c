"""``mapopt matching``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mapopt.cli.problems import max_cut

if TYPE_CHECKING:
    from mapopt.model import Model


@dataclass(kw_only=True)
class Arguments(max_cut.CutFile):
    perfect: Annotated[bool, Option("--perfect", help="Leave no node unmatched.")] = False

    def load(self) -> "Model":
        from mapopt.problems import Matching

        read: Any = super().load()  # a table of edges comes as a cut
        return read if isinstance(read, Matching) and not self.perfect else Matching.like(read, self.perfect)
