"""The pages that TABLESAMPLE SYSTEM reads, worked out without the server."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgsample.arrays import Integers

Words = NDArray[np.uint32]

HASHES = 2**32
_START = (0x9E3779B9 + 8 + 3923095) % HASHES  # the state of hash_bytes, for a key of 8 bytes
_ROTATIONS = (14, 11, 25, 16, 4, 14, 24)
_PAGES_AT_ONCE = 2**15  # so that the arrays stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Draw:
    """One TABLESAMPLE SYSTEM clause, and the ascending pages that it reads of a heap."""

    seed: int
    percent: float
    pages: Integers

    @property
    def sql(self) -> str:
        return f" TABLESAMPLE SYSTEM ({self.percent:.9g}) REPEATABLE ({self.seed})"


def cutoff(percent: float) -> int:
    """A clause reads the pages whose hashes are below this."""
    return round(HASHES * percent / 100)


def percent_above(page_hash: int) -> float:
    """A percentage, as the server's float4, that just takes in a page of that hash."""
    rounded = np.float32(100 * (page_hash + 1) / HASHES)
    return min(100.0, float(np.nextafter(rounded, np.float32(np.inf))))


def sampled_pages(heap_pages: int, seed: int, percent: float) -> tuple[Integers, Words]:
    """The pages that a clause reads, and their hashes. The seed must be positive."""
    key = np.array([seed], "<f8").view("<u4")
    hashed_seed = int(_hash_pairs(key[:1], int(key[1]))[0])
    highest = cutoff(percent) - 1
    pages, hashes = [np.empty(0, np.int64)], [np.empty(0, np.uint32)]
    for start in range(0, heap_pages, _PAGES_AT_ONCE):
        numbers = np.arange(start, min(start + _PAGES_AT_ONCE, heap_pages), dtype=np.uint32)
        hashed = _hash_pairs(numbers, hashed_seed)
        taken = np.flatnonzero(hashed <= highest)
        pages.append(start + taken)
        hashes.append(hashed[taken])
    return np.concatenate(pages), np.concatenate(hashes)


def _hash_pairs(firsts: Words, second: int) -> Words:
    """The server's hash of two 32-bit words: the last step of Jenkins's lookup3."""
    source = np.full_like(firsts, (_START + second) % HASHES)
    target, idle = np.full_like(firsts, _START), firsts + np.uint32(_START)
    for bits in _ROTATIONS:
        target ^= source
        target -= source << bits | source >> 32 - bits
        source, target, idle = target, idle, source
    return source
