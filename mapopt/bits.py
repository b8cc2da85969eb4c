"""Sets of small numbers as rows of 64-bit words, for use inside kernels."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from mapopt.arrays import Mask
from mapopt.jit import inline

Words = NDArray[np.uint64]
Word = Any  # a np.uint64; numba would make a float of its sum with a signed integer


def empty_sets(count: int, size: int) -> Words:
    """``count`` rows, each with room for the numbers below ``size``."""
    return np.zeros((count, (size + 63) // 64), np.uint64)


def pack(mask: Mask) -> Words:
    """The set of a mask's true positions."""
    padded = np.append(mask, np.zeros(-len(mask) % 64, np.bool_))
    return np.packbits(padded, bitorder="little").view("<u8")


def unpack(words: Words) -> Mask:
    return np.unpackbits(words.view(np.uint8), bitorder="little").view(np.bool_)


@intrinsic
def population(_: Any, word: Word) -> Any:
    """The number of bits set."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest(_: Any, word: Word) -> Any:
    """The position of the lowest bit set, or 64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


@inline
def highest(word: Word) -> int:
    """The position of the highest bit set."""
    for shift in 1, 2, 4, 8, 16, 32:
        word |= word >> np.uint64(shift)
    return population(word) - 1


@inline
def without_lowest(word: Word) -> Word:
    return word & (word - np.uint64(1))


@inline
def bit(member: int) -> Word:
    return np.uint64(1) << np.uint64(member & 63)


@inline
def contains(words: Words, member: int) -> bool:
    return words[np.uint64(member >> 6)] & bit(member) != 0


@inline
def insert(words: Words, member: int) -> None:
    words[np.uint64(member >> 6)] |= bit(member)


@inline
def discard(words: Words, member: int) -> None:
    words[np.uint64(member >> 6)] &= ~bit(member)


@inline
def count_common(first: Words, second: Words) -> int:
    count = 0
    for index in range(len(first)):
        count += population(first[index] & second[index])
    return count
