"""The choices that every diagnosis shares."""

from dataclasses import dataclass
from typing import Self, get_args

from pgsample import defaults
from pgsample.arguments import choose_seed, whole_number
from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.postgres.catalog.description import checked_target

MAX_PAGES = 2**32


@dataclass(frozen=True)
class Settings:
    """How the real counts are found, and which ANALYZE they are set against."""

    seed: int
    truth: defaults.Truth = defaults.TRUTH
    pages: int = defaults.PAGES  # the most that an estimate reads of one table
    target: int | None = None  # stands in for default_statistics_target

    @classmethod
    def validated(
        cls, seed: int | None, truth: defaults.Truth, pages: int, target: int | None = None
    ) -> Self:
        """From a caller's arguments, before any work is done."""
        if truth not in get_args(defaults.Truth):
            raise UsageError(f"{option('truth')} must be estimate, sketch or exact, not {truth!r}.")
        pages = whole_number(option("pages"), pages, 1, MAX_PAGES)
        return cls(choose_seed(seed), truth, pages, checked_target(target))
