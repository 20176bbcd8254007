"""Whether autovacuum is about to analyze a table."""

from dataclasses import dataclass

from pgsample.postgres.catalog.per_table import rows_about
from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.connection.snapshot import Snapshot


@dataclass(frozen=True)
class Autoanalyze:
    """A table's standing with autovacuum."""

    due: bool  # its own changes have passed the threshold or, in a queue, soon will
    # autovacuum_analyze_threshold and _scale_factor: the table's own, or the server's
    threshold: float
    scale_factor: float


def read_autoanalyze(snapshot: Snapshot, table: Table) -> Autoanalyze:
    [row] = rows_about(snapshot, "catalog/autoanalyze", table.oid)
    return Autoanalyze(row.due, row.threshold, row.scale_factor)
