"""Readers of common file formats. Each gives a function from a package's folder to its rows."""

import bz2
import csv
import io
import json
import lzma
import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any

from scripts.datasets.packages import DatasetError

Rows = Iterator[Sequence[object]]
Reader = Callable[[Path], Rows]

_XZ_FILTERS = [{"id": lzma.FILTER_LZMA2}]


def find(package: Path, name: str) -> Path:
    """The package's one file whose path ends in `name`."""
    paths = list(package.rglob(name))
    if len(paths) != 1:
        raise DatasetError(f"{package} should hold one file {name}, but holds {len(paths)}.")
    return paths[0]


def open_text(package: Path, name: str) -> IO[str]:
    """A UTF-8 file, which may be compressed. An archive NAME.zip must hold NAME."""
    path = find(package, name)
    match path.suffix:
        case ".bz2":
            return bz2.open(path, "rt", encoding="utf-8", newline="")
        case ".zip":
            with zipfile.ZipFile(path) as archive:
                return io.TextIOWrapper(archive.open(path.stem), encoding="utf-8", newline="")
    return path.open(encoding="utf-8", newline="")


def delimited(
    name: str, *, delimiter: str = ",", header_lines: int = 1, fields: Sequence[int] | None = None
) -> Reader:
    """CSV and its like. `fields` are the positions to keep; an empty field or NA is NULL."""

    def read(package: Path) -> Rows:
        with open_text(package, name) as lines:
            for record in csv.reader(islice(lines, header_lines, None), delimiter=delimiter):
                kept = record if fields is None else [record[position] for position in fields]
                yield [None if field in ("", "NA") else field for field in kept]

    return read


def split_lines(name: str, separator: str | None = None, *, most_splits: int = -1) -> Reader:
    """Lines without quoting, cut at `separator` or else at white space. # begins a comment line."""

    def read(package: Path) -> Rows:
        with open_text(package, name) as lines:
            yield from (
                line.rstrip("\r\n").split(separator, most_splits)
                for line in lines
                if not line.startswith("#")
            )

    return read


def json_lines(name: str) -> Reader:
    def read(package: Path) -> Rows:
        with open_text(package, name) as lines:
            yield from (list(json.loads(line).values()) for line in lines)

    return read


def parquet(name: str) -> Reader:
    def read(package: Path) -> Rows:
        import pyarrow.parquet

        for batch in pyarrow.parquet.ParquetFile(find(package, name)).iter_batches():
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    return read


def sqlite(name: str, table: str, columns: str = "*") -> Reader:
    def read(package: Path) -> Rows:
        with closing(sqlite3.connect(find(package, name))) as database:
            yield from database.execute(f"SELECT {columns} FROM {table} ORDER BY rowid")

    return read


def r_file(name: str) -> Reader:
    """The one data frame in an .rda or .RData file."""

    def read(package: Path) -> Rows:
        import rdata

        [frame] = rdata.read_rda(find(package, name), default_encoding="utf-8").values()
        return _frame_rows(frame)

    return read


def r_lazy_data(name: str, columns: Sequence[str]) -> Reader:
    """A data frame in an installed R package's lazy-load database."""

    def read(package: Path) -> Rows:
        import rdata

        # The .rdx locates each object in the .rdb, where four bytes of length precede its stream.
        index = rdata.read_rds(find(package, "data/Rdata.rdx"))
        offset, length = index["variables"][name]
        stored = find(package, "data/Rdata.rdb").read_bytes()[offset + 4 : offset + length]
        if stored.startswith(b"Z"):  # R's mark for xz; no zlib stream begins so
            serialized = lzma.decompress(stored[1:], lzma.FORMAT_RAW, filters=_XZ_FILTERS)
        else:
            serialized = zlib.decompress(stored)
        parsed = rdata.parser.parse_data(serialized, extension=".rds")
        frame = rdata.conversion.convert(parsed, default_encoding="utf-8")
        return _frame_rows(frame[list(columns)])

    return read


def _frame_rows(frame: Any) -> Rows:
    yield from frame.astype(object).where(frame.notna(), None).itertuples(index=False)
