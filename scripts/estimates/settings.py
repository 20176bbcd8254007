"""The columns' statistics targets and overrides: reading, setting and restoring them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from scripts.estimates.cache import Cache, Connection


class Setting(NamedTuple):
    target: int  # -1 for the default
    override: float | None


Settings = dict[str, Setting]


def read_settings(connection: Connection, table: str) -> Settings:
    query = """
        SELECT attname, coalesce(attstattarget, -1),
               (SELECT option_value::float8 FROM pg_options_to_table(attoptions)
                WHERE option_name = 'n_distinct')
        FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
        ORDER BY attnum
    """
    return {name: Setting(*rest) for name, *rest in connection.execute(query, [table])}


def write_settings(connection: Connection, table: str, settings: Settings) -> None:
    actions = []
    for column, (target, override) in settings.items():
        option = "RESET (n_distinct)" if override is None else f"SET (n_distinct = {override})"
        actions += [f'ALTER "{column}" SET STATISTICS {target}', f'ALTER "{column}" {option}']
    connection.execute(f"ALTER TABLE {table} {', '.join(actions)}")


@contextmanager
def restoring(cache: Cache, table: str) -> Iterator[None]:
    """Put the settings back afterwards. They are saved first, in case this process is killed."""
    cache.put("to restore", [table, read_settings(cache.connection, table)])
    try:
        yield
    finally:
        restore(cache)


def restore(cache: Cache) -> None:
    if pending := cache.get("to restore"):
        table, settings = pending
        write_settings(cache.connection, table, settings)
        cache.connection.execute(f"ANALYZE {table}")
        cache.put("to restore", None)
