"""Reading and writing files. Nothing here solves."""

from mapopt.formats.reading import read

__all__ = ["read"]
