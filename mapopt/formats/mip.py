"""MPS and LP files of bounded integer programs, parsed by HiGHS. An integer's labels are its values."""

import io
import re
import tempfile
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Ints, floats, ints, lengths, offsets, owners, spans, starts
from mapopt.errors import MAX_ENTRIES, MAX_LABELS, InputError, check_size
from mapopt.formats.files import Bytes
from mapopt.formats.units import Units
from mapopt.model import Model

MAX_VALUES = 10_000  # of one integer: each value is a label, and a term in each of the integer's rows
LAST_WORD = {"mps": "ENDATA", "lp": "End"}
_SHOWN = 200  # characters of a message from HiGHS, which quotes the file
_COLUMNS = re.compile(r"^COLUMNS\b", re.IGNORECASE | re.MULTILINE)
_AFTER_NUMBERS = re.compile(r"\n(?!RHS|RANGES)[A-Z]", re.IGNORECASE)
_NO_NUMBER = re.compile(
    r"\n[ \t]+(?:[^\s*]\S*+[ \t]++)(?:\S++[ \t]++\S++[ \t]++)?(?![-+.\d]|(?i:inf))(\S++)(?=[ \t\r]*\n)"
)
_OPTIONS = {
    "log_to_console": False,
    "small_matrix_value": 1e-12,
    "large_matrix_value": 1e100,
    "infinite_cost": 1e100,
}


class _Values(NamedTuple):
    """The labels with a value other than 0, variable by variable."""

    start: Array
    label: Ints
    value: Floats

    def of(self, variable: Array) -> tuple[Ints, Ints, Floats]:
        """For each such label of these variables: the variable's position, the label and its value."""
        count = lengths(self.start)[variable]
        check_size(count.sum(), MAX_ENTRIES, "terms")
        position = spans(self.start[variable], count)
        return owners(starts(count)), self.label[position], self.value[position]


def quiet_highs() -> Any:
    """HiGHS, set to keep as many numbers as it can."""
    import highspy

    highs = highspy.Highs()
    for option, value in _OPTIONS.items():
        highs.setOptionValue(option, value)
    return highs


def _line_with(text: str, names: list[str], repeated: bool = False) -> int | None:
    """The first line that has all these words, or the second. HiGHS gives no lines of MPS files."""
    words = set(" ".join(names).split())
    lines = (
        at for at, line in enumerate(text.split("\n"), 1) if line[:1] != "*" and words <= {*line.split()}
    )
    return next(islice(lines, int(repeated), None), None) if words else None


def _check_complete(text: str, suffix: str) -> None:
    """HiGHS reads a file that is cut short, or an MPS line that lacks its last number, without a word."""
    if not re.search(rf"^[ \t]*{LAST_WORD[suffix]}\b", text, re.IGNORECASE | re.MULTILINE):
        raise InputError(f"the file is cut short, or is not in this format: it lacks {LAST_WORD[suffix]}")
    if suffix == "mps" and (columns := _COLUMNS.search(text)):
        end = _AFTER_NUMBERS.search(text, columns.end())
        if odd := _NO_NUMBER.search(text, columns.end(), end.start() + 1 if end else len(text)):
            raise InputError(
                f"expected a number after {odd[1][:_SHOWN]!r}", line=text.count("\n", 0, odd.end()) + 1
            )


def _parse(text: str, suffix: str) -> Any:
    import highspy

    _check_complete(text, suffix)
    with tempfile.TemporaryDirectory() as folder:
        copy, log = Path(folder, f"model.{suffix}"), Path(folder, "log")
        copy.write_bytes(text.encode())
        highs = quiet_highs()
        highs.setOptionValue("log_file", str(log))
        status = highs.readModel(str(copy))
        highs.setOptionValue("log_file", "")
        report = log.read_text(errors="replace").replace(str(copy), "the file")
    # HiGHS only warns when it leaves a part of the model out.
    complaint = re.search(
        r"^(?:ERROR: *|WARNING: *(?=.*ignored))(.*)(?:\n *--> the file:(\d+))?", report, re.MULTILINE
    )
    if complaint or status == highspy.HighsStatus.kError:
        cause, line = complaint.groups() if complaint else ("bad syntax", None)
        names = re.findall(r'"([^"]+)"|\((\S+)\)', cause)
        line = (
            int(line)
            if line
            else _line_with(text, [name or number for name, number in names], "duplicate" in cause)
        )
        raise InputError(f"cannot read it as {suffix.upper()}: {cause[:_SHOWN]}", line=line)
    if not highs.getNumCol():
        raise InputError(f"cannot read it as {suffix.upper()}: it has no variables")
    return highs.getModel()


def _add_variables(model: Model, program: Any) -> _Values:
    names, lower, upper = program.col_names_, floats(program.col_lower_), floats(program.col_upper_)
    kinds = np.array([kind.name for kind in program.integrality_] or ["kContinuous"] * len(names), str)
    whole = (kinds == "kInteger") | ((kinds == "kContinuous") & (lower == upper) & (lower == np.rint(lower)))
    lower, upper = np.ceil(lower), np.floor(upper)
    for bad, cause in (
        (~whole, "is continuous or semi-continuous, and mapopt takes integers only"),
        (~(upper < lower + MAX_VALUES), f"needs bounds that leave it {MAX_VALUES:,} values at most"),
        (upper < lower, "has no whole value within its bounds"),
    ):
        if bad.any():
            raise InputError(f"the variable {names[bad.argmax()]!r} {cause}")
    sizes = offsets(upper - lower + 1)
    check_size(sizes.sum(), MAX_LABELS, "labels")
    for from_zero, run in groupby(range(len(names)), (lower == 0).tolist().__getitem__):
        columns = list(run)
        if from_zero:
            model.add_variables(sizes[columns], [names[column] for column in columns])
        else:
            for column in columns:
                model.add_variable(names[column], range(int(lower[column]), int(upper[column]) + 1))
    value = spans(offsets(lower), sizes)
    label = np.flatnonzero(value)
    return _Values(label.searchsorted(model.start), ints(label), floats(value[label]))


def _add_quadratic(model: Model, values: _Values, hessian: Any) -> None:
    """HiGHS keeps one triangle of Q, and the objective has ``x Q x / 2``."""
    row, column, weight = ints(hessian.index_), owners(offsets(hessian.start_)), floats(hessian.value_)
    square = row == column
    entry, label, value = values.of(row[square])
    model.add_terms(weight[square][entry] * value**2 / 2, label)
    entry, label, value = values.of(row[~square])
    term, partner, partner_value = values.of(column[~square][entry])
    model.add_terms((weight[~square][entry] * value)[term] * partner_value, label[term], partner)


def read(data: Bytes, sense: str | None, suffix: str) -> Model:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", "backslashreplace").read()
    parsed = _parse(text, suffix)
    program = parsed.lp_
    model = Model(sense or ("max" if program.sense_.name == "kMaximize" else "min"))
    values = _add_variables(model, program)
    cost = floats(program.col_cost_)
    model.add_terms(cost[owners(values.start)] * values.value, values.label)
    model.add_objective(program.offset_)
    if parsed.hessian_.dim_:
        _add_quadratic(model, values, parsed.hessian_)
    matrix = program.a_matrix_
    row = ints(matrix.index_)
    order = np.argsort(row, kind="stable")
    entry, label, value = values.of(owners(offsets(matrix.start_))[order])
    counts = np.bincount(row[order][entry], minlength=program.num_row_)
    weights, names = floats(matrix.value_)[order][entry] * value, program.row_names_
    distinct = names if len(set(names)) == len(counts) else None
    model.add_rows(counts, weights, label, program.row_lower_, program.row_upper_, names=distinct)
    return Units(ceiling=Units.of(data).ceiling).complete(model)
