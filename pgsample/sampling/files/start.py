"""The first block of a file of records, from which its format is told."""

import codecs
from dataclasses import dataclass
from typing import BinaryIO

from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.sampling.files.binary import binary_fault
from pgsample.sampling.files.streams import BLOCK_BYTES


@dataclass(frozen=True)
class Start:
    """The bytes after a byte order mark and the lines that were skipped."""

    data: bytes
    mark: bytes
    lines_skipped: int
    is_partial: bool


def read_start(stream: BinaryIO, name: str, skip: int, delimiter: str | None) -> Start:
    data = stream.read(BLOCK_BYTES)
    if fault := binary_fault(data, (delimiter or ",").encode()):
        raise UsageError(f"Cannot read records of {name}: it {fault}.")
    is_partial = len(data) == BLOCK_BYTES
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    data = data.removeprefix(mark)
    skipped = data.splitlines(keepends=True)[:skip] if skip else []
    data = data[sum(map(len, skipped)) :]
    if is_partial and not data:
        raise UsageError(
            f"{option('skip')} passes over at most {BLOCK_BYTES >> 20} MiB; use tail first."
        )
    return Start(data, mark, skip, is_partial)
