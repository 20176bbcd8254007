"""Times queries under the statistics in place, against those that were saved."""

import time
from dataclasses import dataclass

import psycopg

from scripts.workloads import saved

FASTER = 1.5
SLOWER = 1.25
SUSPECT = 1.15
NOISE_SECONDS = 0.0002
LEAST_RUNS = 3
# Quick queries are the noisiest, and cheap to repeat.
_MOST_RUNS = 25
_ENOUGH_SECONDS = 0.3
_ENOUGH_SECONDS_IF_SUSPECT = 2


@dataclass(frozen=True)
class Timing:
    """The least time of some runs. If `capped`, none finished, and `seconds` is the cap."""

    seconds: float
    capped: bool


@dataclass(frozen=True)
class Outcome:
    """One query's time with no fix and with one. `changed` is about its plan."""

    before: Timing
    after: Timing
    changed: bool

    @property
    def unknown(self) -> bool:
        return self.changed and self.before.capped and self.after.capped

    @property
    def slowdown(self) -> float:
        return self.after.seconds / self.before.seconds

    @property
    def saving(self) -> float:
        """The seconds saved, or 0 if the difference is within the noise."""
        seconds = self.before.seconds - self.after.seconds
        noise = 1 / SUSPECT <= self.slowdown <= SUSPECT or abs(seconds) < NOISE_SECONDS
        return 0 if noise or self.unknown else seconds

    @property
    def faster(self) -> bool:
        return self.saving > 0 and self.slowdown <= 1 / FASTER

    @property
    def slower(self) -> bool:
        return self.saving < 0 and self.slowdown >= SLOWER


Outcomes = dict[str, Outcome]


def connect(dsn: str) -> psycopg.Connection:
    # Never prepared, so that every run is planned, as the first is.
    return psycopg.connect(dsn, autocommit=True, prepare_threshold=None, client_encoding="UTF8")


def plan(connection: psycopg.Connection, query: str) -> str:
    return "\n".join(line for (line,) in connection.execute(f"EXPLAIN (COSTS OFF) {query}"))


class Stopwatch:
    """Remembers each plan that it has timed. Create it while the saved statistics are in place."""

    def __init__(self, dsn: str, queries: dict[str, str], cap: float) -> None:
        self._dsn, self._queries, self._cap = dsn, queries, cap
        self._plans: dict[str, str] = {}
        self._timed: dict[tuple[str, str], Outcome] = {}
        with connect(dsn) as connection:
            for name, query in queries.items():
                self._plans[name] = plan(connection, query)
                timing = _run(connection, query, cap)
                self._timed[name, self._plans[name]] = Outcome(timing, timing, changed=False)

    def outcomes(self) -> Outcomes:
        """How each query fares under the statistics that are now in place."""
        found = {}
        # One session sees the saved statistics, in a transaction that is never committed. So the
        # two plans can take turns, and a drift in the machine's speed meets both.
        with (
            connect(self._dsn) as fixed,
            connect(self._dsn) as unfixed,
            unfixed.transaction(force_rollback=True),
        ):
            saved.restore(unfixed)
            for name, query in self._queries.items():
                if plan(unfixed, query) != self._plans[name]:
                    raise saved.MismatchError(f"The saved statistics gave {name} another plan.")
                key = name, plan(fixed, query)
                if key not in self._timed:
                    self._timed[key] = self._compare(unfixed, fixed, name)
                found[name] = self._timed[key]
        return found

    def _compare(
        self, unfixed: psycopg.Connection, fixed: psycopg.Connection, name: str
    ) -> Outcome:
        query, cap = self._queries[name], self._cap
        started = time.perf_counter()
        first = self._timed[name, self._plans[name]].before
        after = _run(fixed, query, cap)
        before = first if first.capped and after.capped else _run(unfixed, query, cap)
        if before.capped and after.capped:
            return Outcome(before, after, changed=True)
        # A side that stops at the cap must have had the time to show that it is the slower.
        cap = max(cap, 1.05 * FASTER * min(before.seconds, after.seconds))
        for runs in range(1, _MOST_RUNS):
            if _enough(before, after, runs, time.perf_counter() - started):
                break
            after = _least(after, _run(fixed, query, cap))
            before = _least(before, _run(unfixed, query, cap))
        return Outcome(before, after, changed=True)


def _enough(before: Timing, after: Timing, runs: int, seconds: float) -> bool:
    if (
        before.capped
        or after.capped
        or not 1 / SUSPECT <= after.seconds / before.seconds <= SUSPECT
    ):
        return runs >= LEAST_RUNS and seconds > _ENOUGH_SECONDS_IF_SUSPECT
    return seconds > _ENOUGH_SECONDS


def _least(one: Timing, other: Timing) -> Timing:
    if one.capped and other.capped:
        return max(one, other, key=lambda timing: timing.seconds)
    return min(one, other, key=lambda timing: (timing.capped, timing.seconds))


def _run(connection: psycopg.Connection, query: str, cap: float) -> Timing:
    try:
        # Rolled back, which also ends the timeout where this is only a savepoint.
        with connection.transaction(force_rollback=True):
            connection.execute(f"SET LOCAL statement_timeout = {max(1, round(cap * 1000))}")
            started = time.perf_counter()
            connection.execute(query)
            seconds = time.perf_counter() - started
    except psycopg.errors.QueryCanceled:
        return Timing(cap, capped=True)
    return Timing(seconds, capped=False)
