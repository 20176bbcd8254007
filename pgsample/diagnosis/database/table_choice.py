"""The tables that a command's patterns choose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pgsample.arguments import as_list, schema_patterns
from pgsample.errors import NotFoundError
from pgsample.option_names import option
from pgsample.postgres.catalog.inheritance import Inheritance
from pgsample.postgres.catalog.inventory import CatalogTable, matching, patterns_of, select_tables
from pgsample.postgres.connection.names import TableName
from pgsample.postgres.connection.server import Server


@dataclass(frozen=True)
class TableChoice:
    """Patterns as in psql. With none for tables or schemas, every table is wanted."""

    tables: Sequence[TableName]
    schemas: Sequence[str]
    exclude: Sequence[TableName]

    @classmethod
    def validated(
        cls,
        tables: "Iterable[TableName] | TableName | None",
        schemas: Iterable[str] | str | None,
        exclude: "Iterable[TableName] | TableName | None",
    ) -> "TableChoice":
        return cls(as_list(tables), schema_patterns(schemas), as_list(exclude))

    @property
    def names(self) -> list[TableName]:
        return [*self.tables, *(f"{schema}.*" for schema in self.schemas)]

    def check_patterns(self, server: Server) -> None:
        for pattern in patterns_of(server, [*self.tables, *self.exclude]):
            matching((), pattern)
        for pattern in self.schemas:
            matching((), pattern, schema=True)

    def among(self, server: Server, tables: Sequence[CatalogTable]) -> list[CatalogTable]:
        """The chosen tables and their descendants. A pattern that matches none is an error."""
        inheritance = Inheritance(tables)
        patterns, exclude = patterns_of(server, self.tables), patterns_of(server, self.exclude)
        unwanted = inheritance.matching_trees(exclude)
        wanted = inheritance.with_descendants(select_tables(tables, patterns, self.schemas))
        return [table for table in wanted if table not in unwanted]

    def any_among(self, server: Server, tables: Sequence[CatalogTable]) -> list[CatalogTable]:
        """The same for one database of many, where a pattern may match only in another."""
        patterns = [text for text in patterns_of(server, self.tables) if matching(tables, text)]
        schemas = [text for text in self.schemas if matching(tables, text, schema=True)]
        if (self.tables or self.schemas) and not (patterns or schemas):
            return []
        return replace(self, tables=patterns, schemas=schemas).among(server, tables)

    def nothing_to_scan(self, subject: str, *, has_tables: bool) -> NotFoundError:
        way_out = option("exclude") if has_tables else f"{option('source')}, or PGDATABASE"
        return NotFoundError(f"{subject} no table to scan; check {way_out}.")
