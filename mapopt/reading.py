"""``read``: a model from one file, be it a table or in one of the formats. Readers load when needed."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from mapopt.errors import InputError

if TYPE_CHECKING:
    from mapopt.model import Model

TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_OF_NODES, _OF_EDGES = ("independent-set", "clique", "vertex-cover"), ("max-cut", "matching")
_OF_ONE_TABLE = *_OF_NODES, *_OF_EDGES, "portfolio"
_OF_MORE = (
    "knapsack",
    "facility-location",
    "p-median",
    "capacitated-facility-location",
    "generalized-assignment",
    "resource-allocation",
)


def looks_like_table(path: str | PathLike[str]) -> bool:
    return any(suffix.lower().partition("#")[0] in TABLE_SUFFIXES for suffix in Path(path).suffixes)


def read(
    path: str | PathLike[str],
    problem: str | None = None,
    *,
    index: int | None = None,
    evidence: str | PathLike[str] | None = None,
    format: str | None = None,
    sense: str | None = None,
) -> "Model":
    """Read a general or saved model, or a file of the named ``problem``. It may end in .gz, .xz or .bz2.

    A problem on a graph may be a table of edges, and a portfolio a table of returns.
    ``index`` chooses among a file's instances, from 0. ``evidence`` is a UAI evidence file. ``format``
    overrules the detection of the format, and ``sense`` the direction of the objective, if that is free.
    Raises InputError, with the file, the line and the cause.
    """
    from mapopt import formats

    if not isinstance(path, str | PathLike):
        raise InputError(f"read takes the path of a file, not {type(path).__name__}")
    name = str(problem).lower().replace("_", "-") if format is None and looks_like_table(path) else ""
    if name in _OF_ONE_TABLE:
        if index or evidence is not None:
            raise InputError("an index and evidence do not apply to a table", str(path))
        model = _from_table(path, name, sense)
        if sense not in (None, model.sense):
            raise InputError(f"this problem's sense is always {model.sense}", str(path))
        return model
    try:
        return formats.read(path, problem, index=index, evidence=evidence, format=format, sense=sense)
    except InputError as error:
        if name not in _OF_MORE or not Path(path).exists():
            raise
        places = f"mapopt.tables.{name.replace('-', '_')} and the command {name}"
        cause = f"{error.cause}. For tables with headings, there are {places}"
        raise InputError(cause, error.path, error.line) from None


def _from_table(path: str | PathLike[str], problem: str, sense: str | None) -> "Model":
    from mapopt import problems, tables

    if problem == "portfolio":
        return tables.portfolio(path)
    build = getattr(problems, problem.replace("-", "_"))
    if problem in _OF_NODES:
        return build(tables.read_graph(path))
    return build(tables.read_graph(path, weight=None, edge_weight="weight"), sense=sense or "max")
