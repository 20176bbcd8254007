"""The csv module's reader, set up for lines of bytes and for fields of any length."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import repeat
from typing import Any

# The limit on a field, 128 KiB, is state of the module. An instance of our own can lift it
# without changing it for the rest of the process, even for a moment.
_spec: Any = find_spec("_csv")
csv: Any = module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    """A file's delimiter, and whether quotes may enclose a field."""

    delimiter: str
    quotes: bool = True

    def reader(self, lines: Iterable[bytes], *, strict: bool = True) -> Any:
        """A `csv.reader`. Bytes that are not UTF-8 are escaped, so unequal fields stay unequal."""
        text = map(bytes.decode, lines, repeat("utf-8"), repeat("surrogateescape"))
        quoting = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        return csv.reader(text, delimiter=self.delimiter, quoting=quoting, strict=strict)
