"""What the benchmark keeps between runs, in a schema of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.types.json import Json

SCHEMA = "bench_fix"

Connection = psycopg.Connection[Any]


def create_schema(connection: Connection) -> None:
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
    connection.execute(
        f"""CREATE TABLE IF NOT EXISTS {SCHEMA}.cache
            (dataset text, key text, value json, PRIMARY KEY (dataset, key))"""
    )


@dataclass(frozen=True)
class Cache:
    """One table's entries, as JSON."""

    connection: Connection
    dataset: str

    def get(self, key: str) -> Any:
        query = f"SELECT value FROM {SCHEMA}.cache WHERE dataset = %s AND key = %s"
        found = self.connection.execute(query, [self.dataset, key]).fetchone()
        return found and found[0]

    def put(self, key: str, value: object) -> None:
        self.connection.execute(
            f"""INSERT INTO {SCHEMA}.cache VALUES (%s, %s, %s)
                ON CONFLICT (dataset, key) DO UPDATE SET value = excluded.value""",
            [self.dataset, key, Json(value)],
        )

    def remember(self, key: str, compute: Callable[[], object]) -> Any:
        if self.get(key) is None:
            self.put(key, compute())
        return self.get(key)

    def clear(self) -> None:
        self.connection.execute(f"DELETE FROM {SCHEMA}.cache WHERE dataset = %s", [self.dataset])
