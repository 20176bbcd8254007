"""Applies a fix's corrections one at a time, to see what each saves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import psycopg

import pgsample
from scripts.workloads import loading, saved
from scripts.workloads.timing import Stopwatch

_CREATE_STATISTICS = re.compile(r"CREATE STATISTICS .* ON (.+) FROM ([^\s;]+)", re.DOTALL)
_ALTER_INDEX = re.compile(r"ALTER INDEX (?:\w+\.)?(\w+) ")
_ALTER_COLUMN = re.compile(r"ALTER TABLE (?:ONLY )?(\S+) ALTER (?:COLUMN )?(\S+) ")


@dataclass(frozen=True)
class Saving:
    """The seconds that one correction alone takes off the workload, net of what it adds."""

    subject: str
    seconds: float


def subject(table: str, columns: str) -> str:
    """One spelling for a column, or a group of them, of a table in the schema public."""
    names = sorted(re.findall(r"\w+", columns))
    return re.findall(r"\w+", table)[-1] + "." + "+".join(names)


def savings(connection: psycopg.Connection, fix: pgsample.Fix, watch: Stopwatch) -> list[Saving]:
    """The largest first."""
    found = []
    for name, statements in _separate(fix, loading.tables(connection)):
        saved.restore(connection)
        for statement in statements:
            connection.execute(statement)
        found.append(Saving(name, sum(each.saving for each in watch.outcomes().values())))
    return sorted(found, key=lambda saving: -saving.seconds)


def _separate(fix: pgsample.Fix, tables: dict[str, list[str]]) -> Iterator[tuple[str, list[str]]]:
    """The fix's own statements by what they correct, each lot with an ANALYZE of that alone."""
    lots: dict[str, list[str]] = {subject(c.table, c.column): [] for c in fix.corrections}
    for statement in fix.statements:
        if match := _ALTER_COLUMN.match(statement):
            lots.setdefault(subject(match[1], match[2]), []).append(statement)
        elif match := _ALTER_INDEX.match(statement):
            next(lot for name, lot in lots.items() if name.endswith(f".{match[1]}")).append(
                statement
            )
        elif match := _CREATE_STATISTICS.match(statement):
            lots.setdefault(subject(match[2], match[1]), []).append(statement)
    for name, statements in lots.items():
        table, columns = name.split(".")
        # An ANALYZE of some columns passes over the indexes.
        is_column = set(columns.split("+")) <= set(tables[table])
        listed = f" ({columns.replace('+', ', ')})" if is_column else ""
        yield name, [*statements, f"ANALYZE {table}{listed}"]
