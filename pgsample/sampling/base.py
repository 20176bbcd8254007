"""What every sampler has in common."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from pgsample.errors import UsageError
from pgsample.sampling import state
from pgsample.sampling._input.checks import Seed, private_generator


class Sampler(ABC):
    """The base of all samplers.

    Feed it with `add` or `extend`, and read `sample` at any time. Not thread-safe.
    """

    # The public attributes that `repr` shows, and that samplers must share to be merged.
    _SETTINGS: ClassVar[tuple[str, ...]] = ("k",)

    def __init__(self, rng: Seed) -> None:
        self._rng = private_generator(rng)
        self.reset()

    @property
    def seen(self) -> int:
        """How many items were given, kept or not."""
        return self._seen

    @property
    @abstractmethod
    def sample(self) -> list[Any]:
        """The current sample, as a new list."""

    def reset(self) -> None:
        """Forget all items. The next sample is independent of the last, and of any copy's."""
        is_used = hasattr(self, "_origin")
        self._origin = int(self._rng.bit_generator.random_raw())  # names the random stream
        if is_used:  # a copy may go on with the old stream
            self._rng = np.random.default_rng(self._origin)
        self._absorbed = np.empty(0, np.uint64)  # the origins of merged samplers, in order
        self._seen = 0

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._SETTINGS)
        return f"<{type(self).__name__}({settings}), {self.seen:,} seen>"

    def __reduce__(self) -> tuple[Any, ...]:
        return state.reduce(self)

    def _upgrade(self, version: int) -> None:
        """Convert the attributes of an older format."""
        if version < 3:
            self._absorbed = np.unique(np.array(self._absorbed, np.uint64))

    def _reading_rng(self) -> np.random.Generator:
        """Random numbers that stay the same until the sampler changes, as its sample should."""
        return np.random.default_rng(
            [self._origin, self._rng.bit_generator.state["state"]["state"]]
        )

    def _check_fits(self, other: "Sampler", family: type | None = None) -> None:
        if not isinstance(other, family or type(self)):
            raise UsageError(
                f"Cannot combine {type(self).__name__} with {type(other).__name__}: "
                "they keep different kinds of sample. Use one class for every part."
            )
        for name in self._SETTINGS:
            if (ours := getattr(self, name)) != (theirs := getattr(other, name)):
                raise UsageError(
                    f"Cannot combine samplers whose {name} differs ({ours!r} and {theirs!r}). "
                    f"Give every part the same {name}."
                )

    def _absorb_origins(self, other: "Sampler") -> None:
        """Refuse a sampler that shares random numbers with this one: a merge's last check."""
        if not other.seen:
            return
        theirs = np.sort(np.append(other._absorbed, np.uint64(other._origin)))
        if not self.seen:
            # Its seed has chosen nothing yet. On a new stream, it clashes with no part's seed.
            self._rng = np.random.default_rng([self._origin, other._origin])
            self.reset()
        places = self._absorbed.searchsorted(theirs)
        is_held = places < self._absorbed.searchsorted(theirs, side="right")
        if is_held.any() or np.uint64(self._origin) in theirs:
            raise UsageError(
                "Cannot merge a sampler with itself, its copy, a part that it holds already or one "
                "of the same seed: their choices are not independent. Merge each part once, and "
                "give each its own rng from numpy.random.SeedSequence(seed).spawn(parts), or none."
            )
        self._absorbed = np.insert(self._absorbed, places, theirs)
