"""Reading and writing files. Nothing here solves."""

from mapopt.formats.archive import load, save
from mapopt.formats.opb_writer import write_opb
from mapopt.formats.reading import read
from mapopt.formats.writing import write

__all__ = ["load", "read", "save", "write", "write_opb"]
