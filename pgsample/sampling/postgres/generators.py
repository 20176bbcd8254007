"""PostgreSQL's random generators, as state arrays that compiled code can draw from.

A source is a plain array rather than an object or a function: Numba can cache code that takes
one, and it pickles as it is.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pgsample.sampling.jit import compiled

GeneratorState = NDArray[np.uint64]

_KIND, _A, _B, _DRAWS = range(4)
_XOROSHIRO, _RAND48 = range(2)
_MASK64 = 2**64 - 1


def xoroshiro_source(seed: int) -> GeneratorState:
    """Seed xoroshiro128** through SplitMix64, as pg_prng_seed does in PostgreSQL 15 and later."""
    words = []
    for step in (1, 2):
        word = (seed + step * 0x9E3779B97F4A7C15) & _MASK64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _MASK64
        word = (word ^ word >> 27) * 0x94D049BB133111EB & _MASK64
        words.append(word ^ word >> 31)
    # The mixer is a bijection and its two inputs differ, so the state is never all zero.
    return np.array([_XOROSHIRO, *words, 0], dtype=np.uint64)


def rand48_source(seed: int) -> GeneratorState:
    """Seed erand48, as sampler_random_init_state does in PostgreSQL 14."""
    return np.array([_RAND48, (seed & 0xFFFFFFFF) << 16 | 0x330E, 0, 0], dtype=np.uint64)


def source_from(rng: np.random.Generator) -> GeneratorState:
    """Start a source from a NumPy generator, which advances by one draw."""
    return xoroshiro_source(int(rng.integers(2**64, dtype=np.uint64)))


def draws(source: GeneratorState) -> int:
    """How many random numbers the source has given out."""
    return int(source[_DRAWS])


@compiled
def _rotate_left(word: np.uint64, bits: int) -> np.uint64:
    return (word << np.uint64(bits)) | (word >> np.uint64(64 - bits))


@compiled
def next_word(source: GeneratorState) -> np.uint64:
    """The next 64 bits of a xoroshiro source."""
    a: np.uint64 = source[_A]
    mixed = a ^ source[_B]
    source[_A] = _rotate_left(a, 24) ^ mixed ^ (mixed << np.uint64(16))
    source[_B] = _rotate_left(mixed, 37)
    source[_DRAWS] += np.uint64(1)
    return _rotate_left(a * np.uint64(5), 7) * np.uint64(9)


@compiled
def uniform(source: GeneratorState) -> float:
    """A number in the open interval (0, 1); mirrors sampler_random_fract."""
    value = 0.0
    while value == 0.0:  # callers take its logarithm
        if source[_KIND] == _XOROSHIRO:
            value = float(next_word(source) >> np.uint64(12)) / 2.0**52
        else:
            step = source[_A] * np.uint64(0x5DEECE66D) + np.uint64(11)
            source[_A] = step & np.uint64(2**48 - 1)
            source[_DRAWS] += np.uint64(1)
            value = float(source[_A]) / 2.0**48
    return value


@compiled
def below(source: GeneratorState, bound: int) -> int:
    """An exactly uniform integer in 0..bound-1 from a xoroshiro source."""
    size = np.uint64(bound)
    # 2**64 is no multiple of the bound: words under the remainder would favour small results.
    remainder = (np.uint64(0) - size) % size
    word = next_word(source)
    while word < remainder:
        word = next_word(source)
    return int(np.int64(word % size))


def _glibc_random(seed: int) -> Iterator[int]:
    """glibc's random() after srandom(seed), which reads the seed as a signed 32-bit number."""
    history = [(seed + 2**31) % 2**32 - 2**31 or 1]
    while len(history) < 31:
        history.append(16807 * history[-1] % (2**31 - 1))
    history += history[:3]
    while True:
        history.append((history[-31] + history[-3]) % 2**32)
        if len(history) > 344:
            yield history[-1] >> 1


def sampler_sources(seed: int, major_version: int) -> Iterator[GeneratorState]:
    """The private generators that ANALYZE starts, in order, from a seeded global generator."""
    if major_version < 15:
        yield from map(rand48_source, _glibc_random(seed))
    else:
        backend = xoroshiro_source(seed)
        while True:
            yield xoroshiro_source(int(next_word(backend)) >> 32)
