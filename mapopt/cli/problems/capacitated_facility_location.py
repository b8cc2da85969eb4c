"""``mapopt capacitated-facility-location``: a benchmark file, or tables of depots and customers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mapopt.cli.parsing import parsed
from mapopt.cli.problems.facility_location import Depots, heading_or_number
from mapopt.errors import InputError

if TYPE_CHECKING:
    from mapopt.model import Model


@dataclass(kw_only=True)
class CapacitatedDepots(Depots):
    capacity: Annotated[
        str | None, Option(metavar="COLUMN|X", help="The demand that a depot can serve.  [default: capacity]")
    ] = None

    def load_file(self, hint: str) -> "Model":
        from mapopt.formats import capacitated

        capacity = heading_or_number(self.capacity)
        if capacity is None:
            return super().load_file(hint)
        if isinstance(capacity, str):
            raise InputError(f"--capacity must be a number without a table of customers, not {capacity!r}")
        return parsed(
            self, capacitated.LAYOUTS, lambda data, layouts: capacitated.read(data, layouts, capacity)
        )

    def load(self) -> "Model":
        if self.customers is None:
            return super().load()
        from mapopt.tables.locations import capacitated_facility_location

        self.refuse_file_options()
        model = capacitated_facility_location(
            self.path,
            self.customers,
            self.costs,
            capacity=heading_or_number(self.capacity),
            opening_cost=heading_or_number(self.opening_cost),
            demand=heading_or_number(self.demand),
            rate=1.0 if self.rate is None else self.rate,
            max_distance=self.max_distance,
        )
        model.limit(self.open, self.max_open, self.budget)
        return model
