"""Go through many tables within one budget: a glance at each, then a closer look at suspects."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, Literal, TypeVar

from pgsample import defaults
from pgsample.diagnosis.columns.column_sample import ColumnSample, survey
from pgsample.diagnosis.columns.judged_columns import JudgedColumn, choose_judged_columns
from pgsample.diagnosis.database.statistics_sets import StatisticsSet, reason_to_skip
from pgsample.errors import IncompleteError, NotFoundError, PgsampleError
from pgsample.estimation.distinct.page_estimate import PageEstimate
from pgsample.estimation.verdict import FAULT_FACTOR, Status, factor_apart
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.connection.server import Server, share_out
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader

Note = TypeVar("Note")

# Whether an interval, given the figure under judgement, needs no further pages.
Enough = Callable[[float, float, float], bool]

_SHARE_GLANCED_AT = 0.02
_SHORTEST_GLANCE = 32
_LONGEST_GLANCE = 1500
_FEWEST_PAGES_FOR_A_FAULT = 300
# A sample that should meet this many changed pages meets none once in 1,000 times.
_CHANGED_PAGES_TO_MEET = 7
# However much has changed, the new values may lie in a small part of it.
_SHARE_WITH_NEW_VALUES = 0.01
# A column in which this many pages hold no value is taken to hold none worth finding.
_PAGES_FOR_ALL_NULL = 1500


@dataclass(frozen=True)
class TableCheck:
    """Only a table whose state is "read" has been found healthy where no finding names it."""

    table: str
    inherited: bool
    state: Literal["read", "skipped", "not_checked", "planned"]
    reason: str | None
    pages: int
    pages_read: int
    columns: int  # that were judged


@dataclass
class Visit(Generic[Note]):
    candidate: StatisticsSet
    skipped: str | None
    failure: PgsampleError | None = None
    pages_read: int = 0
    analyzed: bool = True
    notes: dict[str, Note] = field(default_factory=dict)  # by column
    suspects: dict[str, float] = field(default_factory=dict)  # each with its judged figure

    def check(self, *, planned: bool = False) -> TableCheck:
        unread: Literal["planned", "read"] = "planned" if planned else "read"
        return TableCheck(
            table=self.candidate.listed.display_name,
            inherited=self.candidate.inherited,
            state="not_checked" if self.failure else "skipped" if self.skipped else unread,
            reason=str(self.failure) if self.failure else self.skipped,
            pages=self.candidate.pages,
            pages_read=self.pages_read,
            columns=len(self.notes),
        )


def rules_out_fault(judged: float, low: float, high: float) -> bool:
    worst = max(factor_apart(judged, low), factor_apart(judged, high))
    return worst < FAULT_FACTOR and (judged > 0 or high == 0)


def status_of(seen: ColumnSample) -> Status:
    """Spares the model where the stored figure is plainly right."""
    if rules_out_fault(seen.judged, seen.count.low, seen.count.high) or seen.agrees_with_sample:
        return "healthy"
    return seen.report.status


@dataclass
class DatabaseScan(Generic[Note]):
    """`note` says what to keep of a column; a closer look replaces the glance's note."""

    server: Server
    note: Callable[[StatisticsSet, ColumnSample], Note]
    enough: Enough
    seed: int
    truth: defaults.Truth
    target: int | None
    pages_left: int
    most_pages: int = defaults.PAGES  # of one table
    glance: bool = True
    choose: Callable[[Reader], Sequence[JudgedColumn]] = choose_judged_columns
    _unreachable: PgsampleError | None = None
    _budget_lock: threading.Lock = field(default_factory=threading.Lock)

    def plan(self, candidates: Sequence[StatisticsSet], *, thorough: bool) -> list[Visit[Note]]:
        return [Visit(c, reason_to_skip(c, thorough=thorough)) for c in candidates]

    def first_pages(self, candidate: StatisticsSet) -> int:
        if self.truth != "estimate":
            return candidate.pages
        glance = min(max(_SHARE_GLANCED_AT * candidate.pages, _SHORTEST_GLANCE), _LONGEST_GLANCE)
        wanted = max(int(glance), self._fewest_pages(candidate)) if self.glance else candidate.pages
        return min(candidate.pages, self.most_pages, wanted)

    def _fewest_pages(self, candidate: StatisticsSet) -> int:
        """A sample that misses the rows written since ANALYZE agrees with a stale figure."""
        if not candidate.changed_pages or not candidate.pages:
            return 0
        share = min(candidate.changed_pages / candidate.pages, _SHARE_WITH_NEW_VALUES)
        return math.ceil(_CHANGED_PAGES_TO_MEET / share)

    def run(self, visits: Sequence[Visit[Note]], *, strict: bool = False) -> None:
        """A table that cannot be read gets a `failure`; if `strict`, that is raised instead."""
        wanted = [visit for visit in visits if not visit.skipped]
        share_out(self.server, "Checking tables", wanted, partial(self._visit, strict))
        if self.glance and self.truth == "estimate":
            suspects = [v for v in wanted if v.suspects and not v.failure]
            share_out(self.server, "Rereading suspects", suspects, partial(self._visit, strict))

    def _visit(self, strict: bool, server: Server, visit: Visit[Note]) -> None:
        try:
            server.session.seconds_left()
            self._reconnect(server)
            self._look(server, visit)
        except PgsampleError as error:
            if strict:
                raise
            gone = isinstance(error, NotFoundError)
            visit.failure = IncompleteError("It was dropped or renamed.") if gone else error

    def _reconnect(self, server: Server) -> None:
        """After one failed attempt, the remaining tables do not each wait for their own."""
        if self._unreachable and server.session.connection.closed:
            raise self._unreachable
        try:
            server.reconnect_if_lost()
        except PgsampleError as error:
            self._unreachable = error
            raise

    def _look(self, server: Server, visit: Visit[Note]) -> None:
        pages = self._reserve(visit)
        readers = []

        def work(reader: Reader) -> None:
            readers.append(reader)
            self._examine(visit, reader, pages)

        try:
            read_table(server, visit.candidate.sql_name, work, self.target)
        finally:
            read = sum(reader.pages_read for reader in readers)
            visit.pages_read += read
            with self._budget_lock:
                self.pages_left += pages - read

    def _reserve(self, visit: Visit[Note]) -> int:
        # A locked table's size is unknown, and may show as 0.
        size = visit.candidate.pages or self.most_pages
        most = size if visit.suspects else self.first_pages(visit.candidate) or _SHORTEST_GLANCE
        most = min(most, self.most_pages)
        least = max(visit.pages_read + _SHORTEST_GLANCE, self._fewest_pages(visit.candidate))
        with self._budget_lock:
            if self.truth == "estimate":
                if self.pages_left < min(most, least):
                    raise IncompleteError("The page budget ran out; raise --pages or scan less.")
                most = min(most, self.pages_left)
            self.pages_left -= most
        return most

    def _examine(self, visit: Visit[Note], reader: Reader, pages: int) -> None:
        table, subjects = reader.table, self.choose(reader)
        visit.analyzed = any(subject.n_distinct is not None for subject in subjects)
        subjects = [subject for subject in subjects if _worth_reading(visit, subject)]
        closely = bool(visit.suspects) or not self.glance
        judged = {
            subject.column: visit.suspects.get(subject.column.name)
            or subject.judged(table.planner_rows or 0)
            for subject in subjects
        }

        def settled(figure: float | None, low: float, high: float) -> bool:
            if not low:
                # With no value seen, `high` is about 3 over the share of the pages that were read.
                return high <= (0 if figure else 3 * table.pages / _PAGES_FOR_ALL_NULL)
            # With nothing stored yet, the interval has to serve whatever ANALYZE would say.
            return self.enough(high * FAULT_FACTOR if figure is None else figure, low, high)

        def good_enough(column: Column, estimate: PageEstimate) -> bool:
            is_constant = estimate.seen == judged[column] == 1
            return is_constant or settled(judged[column], estimate.low, estimate.high)

        def is_suspect(seen: ColumnSample) -> bool:
            if seen.sample.share == 1:
                return False
            if not settled(seen.judged, seen.count.low, seen.count.high):
                return not seen.agrees_with_sample
            return (
                len(seen.sample.pages) < _FEWEST_PAGES_FOR_A_FAULT and status_of(seen) != "healthy"
            )

        notes = {name: note for name, note in visit.notes.items() if name not in visit.suspects}
        suspects = {}
        for seen in survey(
            reader,
            subjects,
            self.truth,
            pages,
            self.seed,
            good_enough,
            with_constraints=closely,
            fewest_pages=self._fewest_pages(visit.candidate),
        ):
            notes[seen.subject.column.name] = self.note(visit.candidate, seen)
            if not closely and is_suspect(seen):
                suspects[seen.subject.column.name] = seen.judged
        visit.notes, visit.suspects = notes, suspects


def _worth_reading(visit: Visit[Note], subject: JudgedColumn) -> bool:
    column, listed = subject.column, visit.candidate.listed
    if visit.suspects:
        return column.name in visit.suspects
    indexes_hold = listed.partitioned or not visit.candidate.inherited
    known_unique = indexes_hold and column.number in listed.unique_keys and subject.n_distinct == -1
    # The planner goes on using a figure that ANALYZE no longer renews.
    has_figure = bool(column.target or column.members) or subject.judged(0) is not None
    return has_figure and not known_unique
