"""The problems whose commands have arguments of their own.

Each module here is a command, ``max_cut.py`` being ``mapopt max-cut``, and defines one subclass of
``Source``. All are imported for ``--help``, so they import the library inside their methods.
"""

import pkgutil
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mapopt
from mapopt.cli.source import Source

if TYPE_CHECKING:
    from mapopt.model import Model


def own_sources() -> dict[str, type[Source]]:
    sources = {}
    for entry in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{entry.name}")
        for item in vars(module).values():
            if isinstance(item, type) and issubclass(item, Source) and item.__module__ == module.__name__:
                sources[entry.name.replace("_", "-")] = item
    return sources


def load_one(path: Path, problem: str | None, **options: Any) -> "Model":
    """The model of a single file, as its problem's command reads it. The options are those of ``read``."""
    given = {name: value for name, value in options.items() if value is not None}
    if problem and (kind := own_sources().get(problem)):
        try:
            signature(kind).bind(path=path, **given)
        except TypeError:  # the command takes other arguments than these
            pass
        else:
            source = kind(path=path, **given)
            source.problem = problem
            return source.load()
    return mapopt.read(path, problem, **options)
