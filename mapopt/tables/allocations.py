"""Assignments, allocations and markets, from their tables."""

import math
from typing import Any

import numpy as np
import polars as pl

from mapopt.arrays import Array, Floats, Ints, Matrix, group
from mapopt.errors import MAX_LABELS, check_size
from mapopt.problems.assignments import GeneralizedAssignment
from mapopt.problems.portfolios import Mandate, Market, Portfolio
from mapopt.problems.resources import Curves, ResourceAllocation, Uses
from mapopt.tables.reading import TableLike, read_table
from mapopt.tables.table import Names, Table, key

AGENTS, JOBS = ("agent", "machine", "worker"), ("job", "task")
PROFITS, USES = ("profit", "value"), ("use", "rate", "usage", "weight")
PERIODS = "", "date", "period", "time", "day", "week", "month", "quarter", "year"


def generalized_assignment(agents: TableLike, options: TableLike) -> GeneralizedAssignment:
    """``agents`` has names and capacities. ``options`` has the columns job, agent, cost or profit, and use.

    A job can go only to the agents that it is listed with.
    """
    names, capacities = _capacities(agents, "the agents", AGENTS)
    table = _filled(options, "the options", [*AGENTS, *JOBS, "cost", *PROFITS, *USES])
    jobs, job = _repeating(table, table.need(*JOBS))
    agent = table.positions(table.need(*AGENTS), names)
    check_size(len(names) * len(jobs), MAX_LABELS, "pairs of an agent and a job")
    _refuse_repeats(table, "job and agent", job, agent)
    if table.find("cost") and (profit := table.find(*PROFITS)):
        raise table.error(f"there are columns for both the cost and the {profit}; keep one")
    sense = "min" if key(heading := table.need("cost", *PROFITS)) == "cost" else "max"
    costs = np.full((len(names), len(jobs)), math.inf if sense == "min" else -math.inf)
    uses = np.zeros(costs.shape)
    costs[agent, job], uses[agent, job] = table.numbers(heading), table.numbers(table.need(*USES), least=0)
    return GeneralizedAssignment(costs, uses, capacities, sense, names, jobs)


def resource_allocation(levels: TableLike, uses: TableLike, resources: TableLike) -> ResourceAllocation:
    """``levels`` has the columns activity, level and utility; ``uses`` has activity, resource and use, for
    one unit of level; and ``resources`` has names and capacities."""
    names, capacities = _capacities(resources, "the resources", ("resource",))
    points = _filled(levels, "the levels", ["activity", "level", "utility"])
    activities, activity = _repeating(points, "activity")
    level, (start, order) = points.numbers("level"), group(activity, len(activities))
    _refuse_repeats(points, "activity and level", activity, level)
    curves = Curves(start, level[order], points.numbers("utility")[order])
    table = _filled(uses, "the uses", ["activity", "resource", *USES])
    pairs = table.positions("resource", names), table.positions("activity", activities)
    _refuse_repeats(table, "activity and resource", *pairs)
    points.require(np.isin(activity, pairs[1]), "activity", f"in {table.name}, if only with a use of 0")
    return ResourceAllocation(
        curves, Uses(*pairs, table.numbers(table.need(*USES))), capacities, activities, names
    )


def portfolio(returns: TableLike, **mandate: Any) -> Portfolio:
    """A portfolio on the ``market`` of a table of returns. Keywords are as for ``problems.portfolio``."""
    return Portfolio(market(returns), Mandate(**mandate))


def market(returns: TableLike) -> Market:
    """A column of returns for each asset and a row for each period. One column may name the periods."""
    table = _filled(returns, "the returns", list(PERIODS[1:]))
    assets = [heading for heading in table.headings if key(heading) not in PERIODS]
    if not assets or len(table) < 2:
        raise table.error("a covariance needs the returns of one asset or more, in two periods or more")
    return Market.of_returns(np.column_stack([table.numbers(asset) for asset in assets]), assets)


def positions(cells: TableLike) -> Matrix:
    """The columns x and y."""
    table = _filled(cells, "the positions", ["x", "y"])
    return np.column_stack([table.numbers("x"), table.numbers("y")])


def _filled(source: TableLike, what: str, expected: list[str]) -> Table:
    table = read_table(source, expected, what)
    if not len(table):
        raise table.error("there is no row under the headings")
    return table


def _capacities(source: TableLike, what: str, usual: tuple[str, ...]) -> tuple[Names, Floats]:
    table = _filled(source, what, [*usual, "name", "capacity"])
    return table.names(table.need(*usual, "name")), table.numbers("capacity", least=0)


def _repeating(table: Table, heading: str) -> tuple[Names, Ints]:
    """The different names of a column, in their order, and which of them each row has."""
    names = Names(table.filled(heading).unique(maintain_order=True), table.name)
    return names, table.positions(heading, names)


def _refuse_repeats(table: Table, what: str, one: Array, other: Array) -> None:
    fresh = pl.DataFrame([one, other]).to_struct().is_first_distinct().to_numpy()
    if not fresh.all():
        at = int(fresh.argmin())
        earlier = table.rows[((one == one[at]) & (other == other[at])).argmax()]
        raise table.error(f"this {what} are already in row {earlier}", at)
