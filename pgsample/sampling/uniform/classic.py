"""The textbook algorithms, one random number at a time, on the skips that emulate ANALYZE."""

from typing import ClassVar

import numpy as np

from pgsample.arrays import Integers
from pgsample.errors import UsageError
from pgsample.sampling._input.checks import Seed, whole
from pgsample.sampling.jit import compiled
from pgsample.sampling.postgres.generators import GeneratorState, below, draws, source_from
from pgsample.sampling.postgres.skips import draw_w, shrink_threshold, skip_l, skip_x, skip_z
from pgsample.sampling.postgres.two_stage import choose_blocks
from pgsample.sampling.uniform.planned import MOST_ITEMS, NO_PICKS, PlannedSampler
from pgsample.sampling.uniform.reservoir import UniformReservoir

_R, _X, _Z, _L = range(4)
_UNDRAWN = -1


@compiled
def _replacements(
    source: GeneratorState, method: int, k: int, seen: int, end: int, upcoming: int, w: float
) -> tuple[Integers, Integers, int, float]:
    """Picks before `end`. `upcoming` is the position that a skip has already chosen, if any."""
    positions, slots = [0][:0], [0][:0]
    if method == _R:
        for position in range(seen, end):
            slot = below(source, position + 1)
            if slot < k:
                positions.append(position)
                slots.append(slot)
    while method != _R:
        if upcoming == _UNDRAWN:
            if method == _X:
                skip = skip_x(source, k, float(seen))
            elif method == _Z:
                skip, w = skip_z(source, k, float(seen), w)
            else:
                skip = skip_l(source, w)
            upcoming = seen + int(min(skip, MOST_ITEMS))
        if upcoming >= end:
            break
        positions.append(upcoming)
        slots.append(below(source, k))
        if method == _L:
            w = shrink_threshold(source, k, w)
        seen, upcoming = upcoming + 1, _UNDRAWN
    return np.array(positions), np.array(slots), upcoming, w


class _Textbook(UniformReservoir):
    _METHOD: ClassVar[int]

    @property
    def draws(self) -> int:
        """Random numbers used. `add` and iterators draw somewhat ahead; sequences do not."""
        return draws(self._source)

    def reset(self) -> None:
        super().reset()
        self._source = source_from(self._rng)
        self.replacements = 0  # drawn so far, like `draws`

    def _first_w(self, seen: int) -> float:
        return 0.0

    def _drop_plan(self) -> None:
        super()._drop_plan()
        self._next_pick = _UNDRAWN

    def _draw_replacements(self, start: int, end: int) -> tuple[Integers, Integers, int]:
        w = self._first_w(start) if self._w is None else self._w
        positions, slots, self._next_pick, self._w = _replacements(
            self._source, self._METHOD, self.k, start, end, self._next_pick, w
        )
        self.replacements += len(positions)
        return positions, slots, max(end, self._next_pick)


class AlgorithmR(_Textbook):
    """Waterman's reservoir: one random number for every item."""

    _METHOD = _R


class AlgorithmX(_Textbook):
    """Vitter's skips by sequential search: two random numbers a replacement, but linear time."""

    _METHOD = _X


class AlgorithmZ(_Textbook):
    """Vitter's skips by rejection, as in ANALYZE: about two random numbers a replacement."""

    _METHOD = _Z

    def _first_w(self, seen: int) -> float:
        return draw_w(self._source, self.k)


class AlgorithmL(_Textbook):
    """Li's geometric skips: three random numbers a replacement, and two more."""

    _METHOD = _L

    def _first_w(self, seen: int) -> float:
        if seen > self.k:  # after a merge
            return self._kth_key(seen)
        return shrink_threshold(self._source, self.k, 1.0)


class AlgorithmS(PlannedSampler):
    """Selection sampling: k of exactly `total` items, in order. A chosen item is never dropped.

    The sample is uniform once all `total` have been seen.
    """

    _SETTINGS = ("k", "total")

    def __init__(self, k: int, total: int, *, rng: Seed = None) -> None:
        self.k, self.total = whole("k", k), whole("total", total)
        if self.total > MOST_ITEMS:
            raise UsageError(f"total must be at most {MOST_ITEMS:,}, not {total:,}.")
        super().__init__(rng)

    def _check_room(self, count: int) -> None:
        if self._seen + count > self.total:
            raise UsageError(
                f"There are more items than the total of {self.total:,} that was declared. "
                "Use Reservoir when the length is unknown."
            )

    def _draw_picks(self, start: int, end: int) -> tuple[Integers, Integers, int]:
        if start:
            return NO_PICKS, NO_PICKS, self.total
        positions = choose_blocks(source_from(self._rng), min(self.k, self.total), self.total)
        return positions, np.arange(len(positions)), self.total
