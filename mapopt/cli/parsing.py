"""Reading a problem's file where the command's options have a say in the model that is built from it."""

from collections.abc import Callable
from typing import TypeVar

from mapopt.cli.source import ProblemFile
from mapopt.errors import InputError

Parsed = TypeVar("Parsed")


def parsed(source: ProblemFile, layouts: list[str], parse: Callable[[bytes, list[str]], Parsed]) -> Parsed:
    """What ``parse`` makes of a file of one instance, in the layouts that ``--format`` leaves."""
    from mapopt.formats.files import blaming, load, suffix

    if suffix(source.path) == "mapopt":
        raise InputError(
            "this command builds its own model; mapopt solve takes a saved one", str(source.path)
        )
    source.refuse("does not apply here", "index", "sense")
    if source.format not in (None, *layouts):
        raise InputError(f"there is no format {source.format!r} here, only {' and '.join(layouts)}")
    with blaming(source.path):
        return parse(load(source.path), [source.format] if source.format else layouts)
