"""Users' tables: reading and writing them, and the problems that they describe. Nothing here solves."""

from mapopt.tables.reading import TableLike, read_table
from mapopt.tables.table import Names, Table
from mapopt.tables.writing import write_csv

__all__ = ["Names", "Table", "TableLike", "read_table", "write_csv"]
