"""The problems whose commands have arguments of their own.

Each module here is a command, ``max_cut.py`` being ``mapopt max-cut``, and defines one subclass of
``Source``. All are imported for ``--help``, so they import the library inside their methods.
"""

import pkgutil
from importlib import import_module

from mapopt.cli.source import Source


def own_sources() -> dict[str, type[Source]]:
    sources = {}
    for entry in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{entry.name}")
        for item in vars(module).values():
            if isinstance(item, type) and issubclass(item, Source) and item.__module__ == module.__name__:
                sources[entry.name.replace("_", "-")] = item
    return sources
