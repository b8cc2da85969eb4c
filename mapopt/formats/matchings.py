"""Files of matching: any graph file that max-cut takes, with the same weights on its edges."""

from mapopt.errors import InputError
from mapopt.formats import cuts
from mapopt.formats.named import Files, single
from mapopt.problems.cuts import MaxCut
from mapopt.problems.matchings import Matching

_GRAPHS = cuts.FILES["max-cut"]


def read(data: bytes, layouts: list[str]) -> Matching:
    return Matching.like(cuts.read_cut(data, layouts))


def _written(problem: Matching) -> tuple[str, Matching]:
    if problem.perfect or problem.sense != "max" or not _GRAPHS.text:
        raise InputError("a graph file cannot ask for a perfect or a lightest matching; use .mapopt or .opb")
    return _GRAPHS.text(MaxCut(problem.nodes, problem.edges))[0], Matching(problem.nodes, problem.edges)


FILES = {"matching": Files(Matching, _GRAPHS.layouts, single(read), _written, either_sense=True)}
