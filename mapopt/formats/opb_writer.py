"""Writing a model as an OPB file, whose numbers are whole and whose rows have only ``>=`` and ``=``."""

import math
from itertools import pairwise

import numpy as np

from mapopt.arrays import Floats, ints, lengths
from mapopt.errors import InputError
from mapopt.formats.binary import Program, binaries, program, without_tables
from mapopt.formats.files import AnyPath, save
from mapopt.formats.units import Units, whole_scale
from mapopt.model import Model
from mapopt.model.numbers import EXACT
from mapopt.model.storage import ALWAYS


def _check_whole(values: Floats) -> None:
    odd = values[(values != np.rint(values)) | ((np.abs(values) >= EXACT) & np.isfinite(values))]
    if len(odd):
        raise InputError(f"an OPB file's rows hold whole numbers below 2^53, not {odd[0]}; use .mps or .lp")


def _lines(rows: Program, sense: str) -> list[str]:
    """The objective, and then the constraints."""
    weights, lines = rows.weight.astype(np.int64).tolist(), []
    names = [
        f"x{other}" if one == ALWAYS + 1 else f"x{one} x{other}"
        for one, other in zip((rows.first + 1).tolist(), (rows.second + 1).tolist(), strict=True)
    ]

    def spelt(own: slice, sign: int) -> str:
        return " ".join(
            [f"{sign * weight:+} {name}" for weight, name in zip(weights[own], names[own], strict=True)]
        )

    parts = [
        slice(*ends) for ends in pairwise(rows.row.searchsorted(np.arange(len(rows.lower) + 1)).tolist())
    ]
    for own, lower, upper in zip(parts, rows.lower.tolist(), rows.upper.tolist(), strict=True):
        if lower > -math.inf:
            lines.append(f"{spelt(own, 1) or '+0 x1'} {'=' if lower == upper else '>='} {int(lower)};")
        if lower != upper < math.inf:
            lines.append(f"{spelt(own, -1) or '+0 x1'} >= {-int(upper)};")
    constant = int(rows.constant[0])  # OPB has no constants, but a literal and its negation add up to 1
    return [f"{sense}: {spelt(parts[0], 1)}{f' {constant:+} x1 {constant:+} ~x1' * bool(constant)};", *lines]


def text(model: Model, seed: int | None = None) -> str:
    content = model.content()
    content = without_tables(content, lengths(content.factors.start) > 2)
    costs = content.terms.weight[np.isfinite(content.terms.weight)]
    scale = whole_scale(costs, float(np.abs(costs).sum()))
    content = content._replace(terms=content.terms._replace(weight=np.rint(scale * content.terms.weight)))
    split = lengths(content.start) != 2
    binary, random = binaries(content.start, split), np.random.default_rng(seed)
    count = binary.number.max() + 1
    if seed is not None:
        binary = binary._replace(number=ints(np.append(random.permutation(count), ALWAYS)[binary.number]))
    rows = program(content, split, binary)
    _check_whole(np.concatenate([rows.weight, rows.lower, rows.upper]))
    objective, *lines = _lines(rows, model.sense)
    if seed is not None:
        random.shuffle(lines)
    header = f"* #variable= {max(count, 1)} #constraint= {len(lines)}"
    return "\n".join([header, *Units(scale, 0, model.ceiling).comment("*"), objective, *lines, ""])


def write_opb(model: Model, path: AnyPath, seed: int | None = None) -> None:
    """Write a model as OPB, whatever the suffix. A ``seed`` shuffles the variables and the rows."""
    save(path, text(model, seed))
