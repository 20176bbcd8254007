"""From the texts of statements to their uses of this database's columns."""

from collections.abc import Sequence

from sqlglot import exp

from pgsample.postgres.catalog.relations import Relations
from pgsample.postgres.connection.server import Server
from pgsample.workload.syntax_tree import outline, parse_quietly
from pgsample.workload.usage import table_names, usage_of
from pgsample.workload.uses import Usage


def read_usages(server: Server, texts: Sequence[str]) -> list[Usage | None]:
    """None for a text that is not understood. The server gets only table names, as parameters."""
    trees: list[exp.Expression | None] = []
    for text in texts:
        server.check_in("Reading the workload", len(trees), len(texts))
        trees.append(parse_quietly(text))
    relations, unloaded = Relations(server), trees
    while unloaded:
        loaded = relations.load({name for tree in unloaded if tree for name in table_names(tree)})
        unloaded = [parse_quietly(each.definition) for each in loaded if each.definition]
    return [usage_of(tree, relations.find) for tree in trees]


def outline_of(expression: str) -> tuple[str, ...]:
    tree = parse_quietly(expression)
    return outline(tree) if tree else ()
