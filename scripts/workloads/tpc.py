"""TPC-H and TPC-DS: rows from tpcgen-cli, and columns and queries from DuckDB's extensions."""

import shutil
import subprocess
import sysconfig
from importlib.resources import files
from pathlib import Path

import duckdb
import psycopg

from scripts.datasets import DatasetError
from scripts.workloads.keys import key_statements

_GENERATORS = {"tpch": "dbgen", "tpcds": "dsdgen"}
# DuckDB widens the specifications' integers, which fit in four bytes up to scale 300.
_TYPES = {"BIGINT": "integer"}


def queries(benchmark: str) -> dict[str, str]:
    with _duckdb(benchmark) as duck:
        found = duck.execute(f"SELECT query_nr, query FROM {benchmark}_queries()").fetchall()
    return {f"q{number:02}": text.strip().rstrip(";") for number, text in found}


def create(connection: psycopg.Connection, benchmark: str, scale: float) -> None:
    """Create and fill the tables. Must run in a transaction, for COPY to freeze the rows."""
    tables = _tables(benchmark)
    for table, columns in tables.items():
        definitions = ", ".join(f"{name} {kind}" for name, kind in columns.items())
        connection.execute(f"CREATE TABLE {table} ({definitions})")
        _copy(connection, benchmark, table, scale)
    for statement in key_statements(benchmark, {name: list(tables[name]) for name in tables}):
        connection.execute(statement)


def _duckdb(benchmark: str) -> duckdb.DuckDBPyConnection:
    package = Path(str(files(f"duckdb_extension_{benchmark}")))
    [extension] = package.glob("extensions/*/*.duckdb_extension")
    duck = duckdb.connect()
    duck.load_extension(str(extension))
    return duck


def _tables(benchmark: str) -> dict[str, dict[str, str]]:
    with _duckdb(benchmark) as duck:
        duck.execute(f"CALL {_GENERATORS[benchmark]}(sf = 0)")
        columns = duck.execute(
            "SELECT table_name, column_name, data_type FROM information_schema.columns"
            " ORDER BY table_name, ordinal_position"
        ).fetchall()
    tables: dict[str, dict[str, str]] = {}
    for table, column, kind in columns:
        tables.setdefault(table, {})[column] = _TYPES.get(kind, kind)
    return tables


def _copy(connection: psycopg.Connection, benchmark: str, table: str, scale: float) -> None:
    program = shutil.which("tpcgen-cli", path=sysconfig.get_path("scripts"))
    if program is None:
        raise DatasetError("Found no tpcgen-cli. Run this with `uv run --group bench`.")
    # One thread: several may interleave their rows on standard output.
    command = [program, benchmark, "csv", "-s", f"{scale:g}", "-T", table, "-n", "1", "--stdout"]
    with (
        subprocess.Popen([*command, "--quiet"], stdout=subprocess.PIPE) as generator,
        connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER, FREEZE)") as copy,
    ):
        assert generator.stdout is not None
        while block := generator.stdout.read(1 << 20):
            copy.write(block)
    if generator.returncode != 0:
        raise DatasetError(f"tpcgen-cli failed with exit status {generator.returncode}.")
