"""From a model to a file that ``read`` reads back."""

from mapopt.errors import InputError
from mapopt.formats import uai
from mapopt.formats.files import AnyPath, save, suffix
from mapopt.formats.named import files_of, readable
from mapopt.formats.opb_writer import write_opb
from mapopt.model import Model


def _own_format(model: Model) -> tuple[str, Model] | None:
    """A named problem's text, and the model that this text stands for."""
    files = next((files for files in map(files_of, readable()) if type(model) is files.kind), None)
    return files.text(model) if files and files.text else None


def _sizes(model: Model) -> list[int]:
    """A model only ever grows, so these tell whether it has changed."""
    start, *blocks = model.content()
    return [len(start), *(len(column) for block in blocks for column in block)]


def write(model: Model, path: AnyPath) -> None:
    """Write a named problem in a format of its own, and a general model as UAI.

    The suffixes .opb, .uai and .LG choose those formats, and a further .gz, .xz or .bz2 compresses.
    UAI maximises and OPB minimises: the objective of a model of the other sense is negated.
    """
    kind = suffix(path)
    if kind in ("wcsp", "mps", "lp"):
        raise InputError(f"{kind.upper()} files can be read but not written; use .opb or .uai.LG", str(path))
    if kind == "opb":
        write_opb(model, path)
    elif kind not in ("uai", "lg") and (own := _own_format(model)):
        text, written = own
        if _sizes(written) != _sizes(model):
            raise InputError("the problem's format cannot hold what was added to it; use .opb", str(path))
        save(path, text)
    else:
        save(path, uai.text(model, logs=kind == "lg"))
