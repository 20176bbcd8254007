"""How hard, and for how long, a command may work the server."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from pgsample import defaults
from pgsample.arguments import positive_number, whole_number
from pgsample.option_names import option
from pgsample.postgres.connection.failures import TimeLimitError

# Called with what is being done, the steps finished and the steps in all.
Progress = Callable[[str, int, int], None]

MAX_JOBS = 32
MAX_PAGE_RATE = 10**12
MAX_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Limits:
    """The limits that a user chose. Times are in seconds, and `page_rate` in pages a second."""

    jobs: int = defaults.JOBS
    lock_timeout: float = defaults.LOCK_TIMEOUT
    statement_timeout: float = defaults.STATEMENT_TIMEOUT
    time_limit: float = defaults.TIME_LIMIT
    page_rate: float | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        whole_number(option("jobs"), self.jobs, 1, MAX_JOBS)
        for name in ("lock_timeout", "statement_timeout", "time_limit"):
            positive_number(option(name), getattr(self, name), MAX_SECONDS)
        if self.page_rate is not None:
            positive_number(option("page_rate"), self.page_rate, MAX_PAGE_RATE)


class SharedLimits:
    """The deadline, page rate and progress display that all connections to a server share."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._deadline = time.monotonic() + limits.time_limit
        self._next_read = 0.0
        self._lock = threading.Lock()

    def seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeLimitError(
                f"Stopped, incomplete, at the time limit of {self.limits.time_limit:g} s; "
                f"raise {option('time_limit')} or ask for less."
            )
        return left

    def reserve_pages(self, pages: int) -> float:
        """The seconds to wait, so that reading `pages` keeps to the page rate."""
        if self.limits.page_rate is None:
            return 0.0
        with self._lock:
            now = time.monotonic()
            self._next_read = max(self._next_read, now) + pages / self.limits.page_rate
            return self._next_read - now

    def show_progress(self, label: str, done: int, steps: int) -> None:
        if self.limits.progress:
            self.limits.progress(label, done, steps)


class LimitOptions(TypedDict, total=False):
    """The fields of `Limits`, as keyword arguments of every command."""

    jobs: int
    lock_timeout: float
    statement_timeout: float
    time_limit: float
    page_rate: float | None
    progress: Progress | None
