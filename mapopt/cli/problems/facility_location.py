"""``mapopt facility-location``: a benchmark file, or tables of depots and customers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mapopt.cli.source import ProblemFile, Writer

if TYPE_CHECKING:
    from mapopt.model import Model, Result


@dataclass(kw_only=True)
class Depots(ProblemFile):
    path: Annotated[Path, Argument(metavar="FILE", help="A table of depots, or a file of the whole problem.")]
    customers: Annotated[Path | None, Argument(metavar="[CUSTOMERS]", help="A table of customers.")] = None
    costs: Annotated[
        Path | None, Option(metavar="TABLE", help="Distances or costs, in place of those between the places.")
    ] = None
    opening_cost: Annotated[
        str | None, Option(metavar="COLUMN|X", help="What a depot costs.  [default: opening cost]")
    ] = None
    demand: Annotated[
        str | None, Option(metavar="COLUMN|X", help="What a customer needs.  [default: demand, or else 1]")
    ] = None
    rate: Annotated[
        float | None, Option(metavar="X", help="The cost of a unit of demand and distance.  [default: 1]")
    ] = None
    max_distance: Annotated[
        float | None, Option(metavar="D", help="The longest distance; in km for latitudes and longitudes.")
    ] = None
    open: Annotated[int | None, Option(metavar="N", help="Open exactly N depots.")] = None
    max_open: Annotated[int | None, Option(metavar="N", help="Open at most N depots.")] = None
    budget: Annotated[float | None, Option(metavar="X", help="Limit the sum of the opening costs.")] = None

    def load(self) -> "Model":
        if self.customers is None:
            self.refuse(
                "needs a table of customers", "costs", "opening_cost", "demand", "rate", "max_distance"
            )
            model: Any = self.load_file("a table of depots must be followed by a table of customers")
            model.limit(self.open, self.max_open, self.budget)
            return model
        from mapopt.tables import facility_location

        self.refuse_file_options()
        return facility_location(
            self.path,
            self.customers,
            self.costs,
            opening_cost=heading_or_number(self.opening_cost),
            demand=heading_or_number(self.demand),
            rate=1.0 if self.rate is None else self.rate,
            open=self.open,
            max_open=self.max_open,
            budget=self.budget,
            max_distance=self.max_distance,
        )

    def writers(self, model: Any) -> dict[str, Writer]:
        def write_geojson(result: "Result", path: Path) -> None:
            path.write_text(json.dumps(model.geojson(result), allow_nan=False) + "\n")

        return {".geojson": write_geojson} if model.sites.geographic else {}


def heading_or_number(word: str | None) -> str | float | None:
    try:
        return word if word is None else float(word)
    except ValueError:
        return word
