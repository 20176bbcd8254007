"""Results as one table of plain figures."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import reduce
from typing import Any, get_args, get_origin, get_type_hints

from pgsample.output.document import Document, Grid

RecordTable = tuple[Sequence[str], Iterable[Sequence[Any]]]  # the header, and the rows


def flattened(
    kind: type, rows: Iterable[tuple[dict[str, Any], Any]], leading: Sequence[str] = ()
) -> RecordTable:
    """The `leading` entries of each dict, then the fields of each dataclass of `kind`.

    A nested field is named as `distinct_low`. Lists of dataclasses are left out.
    """
    paths = list(_paths(kind))

    def field(item: Any, path: Sequence[str]) -> Any:
        value = reduce(lambda value, name: value and getattr(value, name), path, item)
        # Other lists are joined with spaces, which a query's name may hold.
        return "; ".join(value) if path[-1] == "queries" else value

    cells = ([*map(own.get, leading), *(field(item, path) for path in paths)] for own, item in rows)
    return [*leading, *map("_".join, paths)], cells


def _paths(kind: type) -> Iterator[tuple[str, ...]]:
    hints = get_type_hints(kind)
    for field in fields(kind):
        hint = hints[field.name]
        nested = next((t for t in (hint, *get_args(hint)) if is_dataclass(t)), None)
        if not isinstance(nested, type):
            yield (field.name,)
        elif get_origin(hint) is not tuple:
            yield from ((field.name, *path) for path in _paths(nested))


def records_of(document: Document) -> RecordTable:
    """The first table as shown, for a command with no records of its own."""
    grid = next((block for block in document if isinstance(block, Grid)), Grid((), ()))
    return grid.headers, [line.cells for line in grid.lines]
