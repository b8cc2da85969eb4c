"""Graph files: DIMACS, METIS, PACE, and plain lists of edges as SNAP has them."""

from contextlib import suppress

import numpy as np

from mapopt.arrays import Array, Ints, ints, lengths, spans
from mapopt.errors import MAX_ENTRIES, MAX_MAGNITUDE, MAX_VARIABLES, InputError
from mapopt.formats import graph_markup
from mapopt.formats.named import Files, single
from mapopt.formats.scanner import NUMBER, roles
from mapopt.formats.tokens import Tokens, spell, spell_rows
from mapopt.model.numbers import EXACT
from mapopt.problems import Clique, IndependentSet
from mapopt.problems.graphs import Graph
from mapopt.problems.vertex_covers import VertexCover

_DIMACS_COMMENT = b"cC"
_ROLES = roles(blanks=b';"', comments=b"#%", line_comments=_DIMACS_COMMENT)
_EDGE, _NODE, _VERTEX = b"env"


def _sizes(tokens: Tokens) -> tuple[int, int]:
    return tokens.count("nodes", MAX_VARIABLES), tokens.count("edges", MAX_ENTRIES)


def _ends(tokens: Tokens, first: Array, count: int) -> Ints:
    """The positions of the two nodes that start at each of these tokens."""
    where = np.empty((len(first), 2), np.int64)
    where[:, 0], where[:, 1] = first, first + 1
    return tokens.whole(where, 1, count, "a node") - 1


def _weights(tokens: Tokens, where: Array, what: str = "a node's weight") -> Array:
    tokens.require(np.abs(tokens.value[where]) <= MAX_MAGNITUDE, where, what)
    return tokens.value[where]


def _first_bytes(tokens: Tokens) -> Array:
    return np.frombuffer(tokens.data, np.uint8)[tokens.line_byte[:-1]]


def _check_widths(tokens: Tokens, first: Array, fine: Array, expected: str) -> None:
    if not fine.all():
        raise tokens.error(f"expected a line {expected}", int(first[fine.argmin()]))


def _check_edge_count(tokens: Tokens, found: int, declared: int, *others: int) -> None:
    if found not in (declared, *others):
        short = "the file is cut short: " * (found < declared)
        raise tokens.error(f"{short}{declared:,} edges are declared, and {found:,} are listed", len(tokens))


def _dimacs(tokens: Tokens) -> Graph:
    """``p edge n m``, then lines ``e u v`` and ``n v weight``. PACE has no ``e``, and may lack ``p``."""
    if tokens.is_word(tokens.at):
        tokens.at += 1 + tokens.is_word(tokens.at + 1)
    count, declared = _sizes(tokens)
    first, width = tokens.rows()
    kind = tokens.kind[first]
    marked, weighed = kind == _EDGE, (kind == _NODE) | (kind == _VERTEX)
    fine = (marked & (width == 4)) | ((marked | weighed) & (width == 3)) | ((kind == NUMBER) & (width == 2))
    _check_widths(tokens, first, fine, "'e node node' or 'n node weight'" if marked.any() else "'node node'")
    edges = _ends(tokens, (first + marked)[~weighed], count)
    _check_edge_count(tokens, len(edges), declared, 2 * declared)  # some files list both directions
    weights, where = np.ones(count), first[weighed] + 1
    nodes, given = tokens.whole(where, 1, count, "a node") - 1, _weights(tokens, where + 1)
    weights[nodes] = given
    tokens.require(weights[nodes] == given, where, "a node with only one weight")
    if not (weighted := width == 4).any():
        return Graph(range(1, count + 1), weights, edges)
    edge_weights = np.ones(len(first))
    edge_weights[weighted] = _weights(tokens, first[weighted] + 3, "an edge's weight")
    return Graph(range(1, count + 1), weights, edges, edge_weights[~weighed])


def _metis(tokens: Tokens) -> Graph:
    """``n m [code]``, then a line of neighbours for each node. The code announces sizes and weights."""
    header, body = tokens.line(tokens.at), tokens.line_end(tokens.at)
    count, declared = _sizes(tokens)
    code, *extra = tokens.take(max(body - tokens.at, 0), "the sizes").tolist() or [0]
    if code not in (0, 1, 10, 11, 100, 101, 110, 111) or extra not in ([], [1]):
        raise tokens.unexpected("a METIS code such as 10, with one weight a node at most", body - 1)
    sized, weighed, step = int(code // 100), int(code // 10 % 10), 1 + int(code % 10)
    lines = np.arange(header + 1, len(tokens.line_token) - 1)
    lines = lines[_first_bytes(tokens)[lines] != ord("%")]
    first, width = tokens.line_token[lines], lengths(tokens.line_token)[lines]
    _check_widths(tokens, first[count:], width[count:] == 0, f"for each of {count} nodes, and no more")
    first, width = first[:count] + sized + weighed, width[:count] - sized - weighed
    _check_widths(
        tokens, first - sized - weighed, (width >= 0) & (width % step == 0), f"of METIS code {code:.0f}"
    )
    if len(first) < count and weighed:  # without weights, the blank lines of isolated nodes may be lost
        raise tokens.unexpected(f"a line for each of {count} nodes", len(tokens))
    where = spans(first, width)[::step]
    other, one = tokens.whole(where, 1, count, "a node") - 1, np.arange(len(first)).repeat(width // step)
    _check_edge_count(tokens, (len(other) + 1) // 2, declared)
    forward, backward = one * count + other, other * np.int64(count) + one
    if not np.array_equal(np.sort(forward), np.sort(backward)):
        tokens.require(np.isin(backward, forward), where, "a neighbour that lists this line's node too")
    weights = _weights(tokens, first - 1) if weighed else np.ones(count)
    once = one <= other
    edge_weights = _weights(tokens, where[once] + 1, "an edge's weight") if step > 1 else None
    return Graph(range(1, count + 1), weights, ints(np.column_stack([one[once], other[once]])), edge_weights)


def _edge_list(tokens: Tokens) -> Graph:
    """Lines ``u v`` with any whole numbers."""
    first, width = tokens.rows()
    _check_widths(tokens, first, width == 2, "'node node'")
    # With no sizes to check against, a line with a named node must not pass for a title or a comment.
    above = tokens.at - 2
    if above >= 0 and not tokens.is_word(above + 1):
        title = int(tokens.line_token[tokens.line(above + 1)])
        if title == above or not tokens.is_word(above):
            raise tokens.unexpected("a node's number, or a title that starts with #", title)
    named = np.flatnonzero(np.isin(_first_bytes(tokens), list(_DIMACS_COMMENT)))
    if len(named) and named[-1] > tokens.line(tokens.at):
        raise InputError("expected a node's number, or a comment that starts with #", line=int(named[-1]) + 1)
    ends = tokens.value[tokens.at :]
    tokens.require((np.abs(ends) < EXACT) & (ends == np.rint(ends)), tokens.at, "a node's number")
    nodes, position = np.unique(ends.astype(np.int64), return_inverse=True)
    return Graph(nodes.tolist(), np.ones(len(nodes)), ints(position).reshape(-1, 2))


LAYOUTS = {"dimacs": _dimacs, "metis": _metis, "pace_gr": _dimacs, "snap_edgelist": _edge_list}


def _pairs(tokens: Tokens) -> Graph:
    """A file with two numbers on every line. The first two are an edge, or else the sizes."""
    first = tokens.at
    (count, declared), ends = tokens.value[first : first + 2], tokens.value[first + 2 :]
    if (
        count == declared == len(ends) / 2
    ):  # in METIS, a graph of cycles; no other file is symmetric by chance
        with suppress(InputError):
            return _metis(tokens)
        tokens.at = first
    within = np.count_nonzero(ends <= count)
    sized = count > 0 and (within == len(ends) or (len(ends) == 2 * declared and 2 * within > len(ends)))
    try:
        return _dimacs(tokens) if sized else _edge_list(tokens)
    except InputError as error:
        if not sized:
            raise
        if b"#" not in tokens.data[: tokens.line_byte[tokens.line(first)]]:
            advice = "; if the first line is an edge and not the sizes, name the format snap"
            raise InputError(error.cause + advice, line=error.line) from None
    tokens.at = first
    return _edge_list(tokens)


def read(data: bytes, layouts: list[str]) -> Graph:
    if markup := graph_markup.layout_of(data):
        return graph_markup.LAYOUTS[markup](data)
    tokens = Tokens(data, _ROLES)
    tokens.skip_titles(["p", "e", "n"])
    if tokens.at == len(tokens) or (tokens.is_word(tokens.at) and tokens.text(tokens.at).lower() != "p"):
        raise tokens.error("expected a line 'p edge nodes edges', or nodes that are numbers", 0)
    if len(layouts) == 1:
        return LAYOUTS[layouts[0]](tokens)
    if tokens.is_word(tokens.at):
        return _dimacs(tokens)
    width = tokens.rows()[1]
    if (width == 2).all():
        return _pairs(tokens)
    # One odd line among pairs, as in a file cut short, gets its message from the format of pairs.
    if width[0] == 2 and np.count_nonzero(width != 2) == 1 and len(width) > tokens.value[tokens.at] + 1:
        return _edge_list(tokens)
    try:
        return _metis(tokens)
    except InputError as error:
        reason = " (read as METIS, since a list of edges has two numbers on every line)"
        raise InputError(error.cause + reason, line=error.line) from None


def text(graph: Graph) -> str:
    """DIMACS, with the nodes numbered from 1 in their order."""
    lines = [f"p edge {len(graph.nodes)} {len(graph.edges)}"]
    if (graph.weights != 1).any():
        lines += [f"n {node} {weight}" for node, weight in enumerate(spell(graph.weights).split(), 1)]
    lines += ["e " + block.replace("\n", "\ne ") for block in spell_rows(graph.edges + 1)]
    return "\n".join([*lines, ""])


def _files(kind: type[IndependentSet | Clique | VertexCover]) -> Files:
    reader = single(lambda *file: kind(read(*file)))
    return Files(kind, list(LAYOUTS), reader, lambda problem: (text(problem.graph), kind(problem.graph)))


FILES = {
    "independent-set": _files(IndependentSet),
    "clique": _files(Clique),
    "vertex-cover": _files(VertexCover),
}
