"""``mapopt p-median``: an OR-Library file, or tables of depots and customers."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mapopt.cli.problems.facility_location import Depots, heading_or_number
from mapopt.errors import InputError

if TYPE_CHECKING:
    from mapopt.model import Model


@dataclass(kw_only=True)
class Medians(Depots):
    p: Annotated[
        int | None, Option("-p", "--p", "--open", metavar="N", help="Open N depots.  [default: the file's]")
    ] = None
    opening_cost: None = field(default=None, init=False)
    open: None = field(default=None, init=False)
    max_open: None = field(default=None, init=False)
    budget: None = field(default=None, init=False)

    def load(self) -> "Model":
        if self.customers is None:
            from mapopt.problems import PMedian

            model: Any = super().load()
            return model if self.p is None else PMedian(model.service_costs, self.p)
        from mapopt.tables.locations import p_median

        self.refuse_file_options()
        if self.p is None:
            raise InputError("tables need -p, the number of depots to open")
        return p_median(
            self.path,
            self.customers,
            self.costs,
            p=self.p,
            demand=heading_or_number(self.demand),
            rate=1.0 if self.rate is None else self.rate,
            max_distance=self.max_distance,
        )
