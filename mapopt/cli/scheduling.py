"""The option ``--scheduler``."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any

import typer

from mapopt.errors import InputError
from mapopt.extras import import_extra

CONNECTING_SECONDS = 10

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Share the work out on a Dask cluster.")
]


def connection(address: str | None) -> AbstractContextManager[Any]:
    """A client of the Dask scheduler at this address, or None without one."""
    if address is None:
        return nullcontext()
    distributed = import_extra("distributed", "dask")
    try:
        return distributed.Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
