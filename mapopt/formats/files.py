"""Files as bytes, compressed or not by their suffix."""

import codecs
import lzma
import zlib
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import IO

from mapopt.errors import InputError

AnyPath = str | PathLike[str]

MAX_BYTES = 1 << 31  # after decompression; the tokens of such a file take several times as much memory
_LEAST_BLOCK = 1 << 16
_COMPRESSORS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}


def suffix(path: AnyPath) -> str:
    """The suffix before that of the compression, in lower case and without its dot."""
    name = Path(str(path).lower())
    return (name.with_suffix("") if name.suffix in _COMPRESSORS else name).suffix[1:]


def _open(path: AnyPath, mode: str) -> IO[bytes]:
    return import_module(_COMPRESSORS.get(Path(path).suffix.lower(), "io")).open(path, mode)


def load(path: AnyPath) -> bytes:
    """The content without a byte-order mark, ending with a line feed."""
    blocks: list[bytes] = []
    try:
        with _open(path, "rb") as file:
            step = min(max(Path(path).stat().st_size, _LEAST_BLOCK), MAX_BYTES)  # a plain file is one block
            while block := file.read(step):
                blocks.append(block)
                if (len(blocks) - 1) * step + len(block) > MAX_BYTES:
                    raise InputError(f"the content is over the limit of {MAX_BYTES:,} bytes", str(path))
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot read it: {getattr(error, 'strerror', None) or error}", str(path)) from None
    data = b"".join(blocks).removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise InputError("the file is empty", str(path))
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:2]:
        raise InputError("the file is UTF-16 or not text; save it as UTF-8", str(path))
    return data if data.endswith(b"\n") else data + b"\n"


def save(path: AnyPath, text: str) -> None:
    try:
        with _open(path, "wb") as file:
            file.write(text.encode())
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror or error}", str(path)) from None
