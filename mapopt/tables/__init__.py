"""Users' tables: reading and writing them, and the problems that they describe. Nothing here solves."""

from mapopt.tables.graphs import read_graph
from mapopt.tables.projects import knapsack
from mapopt.tables.reading import TableLike, read_table
from mapopt.tables.sites import facility_location, read_sites
from mapopt.tables.table import Names, Table
from mapopt.tables.writing import write_csv

__all__ = [
    "Names",
    "Table",
    "TableLike",
    "facility_location",
    "knapsack",
    "read_graph",
    "read_sites",
    "read_table",
    "write_csv",
]
