"""How hard, and for how long, a command may work the server."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from pgsample import defaults
from pgsample.arguments import positive_number, whole_number

# Called with what is being done, the steps finished and the steps in all.
Progress = Callable[[str, int, int], None]

MAX_JOBS = 32
MAX_PAGE_RATE = 10**12
MAX_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Limits:
    """Times are in seconds; `page_rate` is in pages a second."""

    jobs: int = defaults.JOBS
    lock_timeout: float = defaults.LOCK_TIMEOUT
    statement_timeout: float = defaults.STATEMENT_TIMEOUT
    time_limit: float = defaults.TIME_LIMIT
    page_rate: float | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        whole_number("jobs", self.jobs, 1, MAX_JOBS)
        for name in ("lock_timeout", "statement_timeout", "time_limit"):
            positive_number(name, getattr(self, name), MAX_SECONDS)
        if self.page_rate is not None:
            positive_number("page_rate", self.page_rate, MAX_PAGE_RATE)


class LimitOptions(TypedDict, total=False):
    """The fields of `Limits`, as keyword arguments of every command."""

    jobs: int
    lock_timeout: float
    statement_timeout: float
    time_limit: float
    page_rate: float | None
    progress: Progress | None
