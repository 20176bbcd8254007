"""Look at many tables within one budget, and go on past those that cannot be read."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pgsample.diagnosis.database.page_budget import (
    FEWEST_PAGES,
    PageBudget,
    first_look_pages,
    pages_to_meet_changes,
)
from pgsample.diagnosis.database.results import TableResult
from pgsample.diagnosis.database.table_scan import ScanMethod, look_at_table
from pgsample.errors import IncompleteError, NotFoundError, PgsampleError
from pgsample.postgres.connection.server import Server, share_out
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader


def scan_tables(
    server: Server,
    unread: Sequence[TableResult],
    method: ScanMethod,
    *,
    budget: float = math.inf,
    strict: bool = False,
) -> list[TableResult]:
    """A result for each table, in order. If `strict`, a table's failure is raised, not recorded."""
    results = list(unread)
    is_estimate = method.settings.truth == "estimate"
    pages_left = PageBudget(budget if is_estimate else math.inf)
    unreachable: list[PgsampleError] = []

    def reconnect(worker: Server) -> None:
        """After one failed attempt, the remaining tables do not each wait for their own."""
        if unreachable and worker.session.connection.closed:
            raise unreachable[0]
        try:
            worker.reconnect_if_lost()
        except PgsampleError as error:
            unreachable.append(error)
            raise

    def look(worker: Server, index: int) -> None:
        before, pages = results[index], 0
        readers: list[Reader] = []  # one for each attempt

        def work(reader: Reader) -> TableResult:
            readers.append(reader)
            return look_at_table(reader, before, method, pages)

        try:
            worker.session.seconds_left()
            reconnect(worker)
            pages = _reserve(pages_left, before, method)
            after = read_table(worker, before.statistics_set.sql_name, work, method.settings.target)
        except PgsampleError as error:
            if strict:
                raise
            gone = isinstance(error, NotFoundError)
            failure = IncompleteError("It was dropped or renamed.") if gone else error
            # Its traceback would keep the table's samples in memory.
            after = replace(before, failure=failure.with_traceback(None))
        read = sum(reader.pages_read for reader in readers)
        pages_left.give_back(pages - read)
        results[index] = replace(after, pages_read=before.pages_read + read)

    share_out(
        server, "Checking tables", [i for i, r in enumerate(results) if not r.skip_reason], look
    )
    if is_estimate:
        in_doubt = [i for i, r in enumerate(results) if r.in_doubt and not r.failure]
        share_out(server, "Rereading columns in doubt", in_doubt, look)
    return results


def _reserve(budget: PageBudget, before: TableResult, method: ScanMethod) -> int:
    statistics_set, most = before.statistics_set, method.settings.pages
    # A locked table's size is unknown, and may show as 0.
    wanted = statistics_set.pages or most
    if not before.in_doubt:
        first = first_look_pages(statistics_set, method.settings, two_looks=method.two_looks)
        wanted = first or FEWEST_PAGES
    least = max(before.pages_read + FEWEST_PAGES, pages_to_meet_changes(statistics_set))
    return budget.reserve(least, min(wanted, most))
