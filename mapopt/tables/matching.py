"""Finding equal cells by sorting their hashes, which is several times quicker than a join or a hash table."""

import numpy as np
import polars as pl

from mapopt.arrays import Ints


def distinct(cells: pl.Series) -> bool:
    hashes = np.sort(cells.hash().to_numpy())
    return not (hashes[1:] == hashes[:-1]).any() or cells.n_unique() == len(cells)


def first_equal(cells: pl.Series) -> Ints:
    """For each cell, the position of the first that equals it. None may be empty.

    Each position replaces the low bits of its cell's hash, so that one plain sort groups the equal cells.
    """
    count = len(cells)
    low, position = (1 << count.bit_length()) - 1, np.arange(count, dtype=np.int32)
    keys = cells.hash(count).to_numpy().view(np.int64) & ~low
    keys |= position
    keys.sort()
    order = keys.astype(np.int32) & low
    keys >>= count.bit_length()
    position[1:] *= keys[1:] != keys[:-1]  # which leaves the places where groups begin
    first = np.empty(count, np.int32)
    first[order] = order.take(np.maximum.accumulate(position, out=position))
    if not (same := cells.gather(first.view(np.uint32)) == cells).all():  # different cells met by chance
        others = np.flatnonzero(~same.to_numpy())
        first[others] = others[first_equal(cells.gather(others))]
    return first


def alike(*columns: pl.Series) -> pl.Series:
    """The columns end to end; as text if their types differ, so that the number 7 meets the text ``7``."""
    mixed = len({column.dtype for column in columns}) > 1
    return pl.concat([column.cast(pl.String) if mixed else column for column in columns], rechunk=True)
