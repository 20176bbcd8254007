"""The server's own ANALYZE, run in a transaction that is rolled back."""

from collections.abc import Iterator

from pgsample.errors import AccessError, UnsupportedError, UsageError
from pgsample.postgres.catalog.stored import PgStats, by_name, stored_query
from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.connection.session import packaged_sql
from pgsample.postgres.connection.snapshot import Server
from pgsample.postgres.quoting import identifier


def check_may_analyze(server: Server, table: Table) -> None:
    """Without the right, ANALYZE only warns, and old statistics would pass for new ones."""
    with server.session.transaction(["BEGIN READ ONLY", *server.session.safe_settings()]):
        [(standby, allowed)] = server.session.execute(
            packaged_sql("maintenance/may_analyze"), [table.oid]
        )
    if standby:
        raise UsageError("A standby cannot run ANALYZE; connect to the primary.")
    if not allowed:
        raise AccessError(
            f"This role may not analyze {table.display_name}; connect as the table's owner."
        )


def trial_analyze(
    server: Server, table: Table, runs: int, target: int | None
) -> Iterator[dict[str, PgStats]]:
    """Each run's statistics. The row count and the analyze count outlive the rollback."""
    check_may_analyze(server, table)
    if sum(heap.locks for heap in table.heaps) > table.lock_budget:
        raise UnsupportedError(
            f"ANALYZE of {table.display_name} in one transaction could exhaust the server's lock "
            "table; run it on one partition, or leave out --run-analyze."
        )
    only = "ONLY " if server.major_version >= 18 else ""
    # Naming the columns keeps the table's place in autovacuum's queue.
    columns = ", ".join(column.sql for column in table.columns)
    analyze = [f"ANALYZE {only}{identifier(table.schema, table.name)} ({columns})"]
    if target:
        analyze.insert(0, f"SET LOCAL default_statistics_target = {target:d}")
    query = stored_query(server, table, with_values=True)
    for run in range(runs):
        server.check_in("Running ANALYZE", run, runs)
        # Our settings suit one-page reads; ANALYZE prefetches, so it keeps the server's.
        prefetch = "SET LOCAL effective_io_concurrency TO DEFAULT"
        with server.session.transaction(
            ["BEGIN", *server.session.safe_settings(), prefetch, *analyze]
        ):
            statistics = by_name(server.session.execute(query.sql, query.parameters))
        yield statistics
