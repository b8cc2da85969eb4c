"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from mapopt.errors import InputError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with this extra, or say what to install."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f'this needs {module}; in mapopt\'s folder, run: pip install ".[{extra}]"') from None
