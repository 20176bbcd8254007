"""The ways of correcting a workload's statistics that are compared."""

from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from psycopg import sql

import pgsample
from scripts.workloads.loading import tables
from scripts.workloads.timing import Outcomes, connect

ARMS = ("none", "override", "target1000", "fix", "measure")


@dataclass(frozen=True)
class Setup:
    """What an arm is given. The undo scripts go beside `query_file`."""

    dsn: str
    query_file: Path
    cap: float
    time_limit: float
    seed: int


@dataclass(frozen=True)
class ArmResult:
    """`seconds` is the time that the correcting took, and `fix` is pgsample's account of it."""

    seconds: float
    fix: pgsample.Fix | None
    outcomes: Outcomes


def apply(arm: str, setup: Setup) -> pgsample.Fix | None:
    if arm == "none":
        return None
    if arm == "target1000":
        _raise_every_target(setup.dsn)
        return None
    keywords = {
        "override": {"remedy": "override"},
        "fix": {"queries": setup.query_file},
        "measure": {
            "queries": setup.query_file,
            "measure": True,
            "query_seconds": setup.cap,
            "time_limit": setup.time_limit,
        },
    }[arm]
    undo_file = setup.query_file.with_name(f"undo-{uuid4().hex}.sql")
    return pgsample.fix(setup.dsn, apply=True, undo_file=undo_file, seed=setup.seed, **keywords)


def _raise_every_target(dsn: str) -> None:
    with connect(dsn) as connection:
        for name, names in tables(connection).items():
            table, columns = sql.Identifier(name), list(map(sql.Identifier, names))
            for column in columns:
                alter = sql.SQL("ALTER TABLE {} ALTER {} SET STATISTICS 1000")
                connection.execute(alter.format(table, column))
            # With its columns listed, ANALYZE leaves the count of changed rows, sparing a reload.
            connection.execute(sql.SQL("ANALYZE {} ({})").format(table, sql.SQL(",").join(columns)))
