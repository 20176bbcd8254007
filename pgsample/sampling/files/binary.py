"""Files that are not text, and what to do with each kind."""

import re

START_BYTES = 4096
_CONVERT = "convert it to CSV or JSON Lines"
_AS_FRAME = f"{_CONVERT}, or read it with pandas and pass the dataframe to pgsample.sample"
# A signature of letters includes the bytes after them, as a column may be named PAR1 or ORC.
_FORMATS = {
    rb"PAR1\x15": ("is Parquet", _AS_FRAME),
    rb"(?s)ORC(\n.{0,64}|..)\x00|ORC\x08": ("is ORC", _AS_FRAME),
    rb"ARROW1\x00|FEA1\x00|\xff\xff\xff\xff": ("is Arrow", _AS_FRAME),
    rb"Obj\x01": ("is Avro", _CONVERT),
    rb"SQLite format 3\x00": ("is an SQLite database", _CONVERT),
    rb"PGDMP\x01|PGCOPY\n\xff": ("is a binary dump of PostgreSQL", "restore it and sample a table"),
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": ("is a workbook or archive", "unpack it, or save it as CSV"),
    # gzip, bzip2, xz, zstd and lz4
    rb"\x1f\x8b|BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18": (
        "is compressed",
        "decompress it",
    ),
    rb"\xff\xfe|\xfe\xff": ("is UTF-16", "save it as UTF-8"),
    rb"%PDF-\d|\x89PNG|\x89HDF|\x93NUMPY|\x80[\x02-\x05]": ("is not text", _CONVERT),
}
# Control bytes that neither terminals nor tables' separators use: a sixteenth of random bytes.
_CONTROLS = bytes([0, 4, 5, 6, *range(0x10, 0x1B), 0x7F])
_MOST_CONTROLS, _STRAY_CONTROLS = 0.02, 3


def binary_fault(start: bytes, separator: bytes) -> str | None:
    """What a file with these first bytes is and the way out, or None if it is text."""
    if separator == b"\0":  # a name and its NUL must not pass for a signature
        start = start.replace(separator, b" ")
    for signature, (kind, way_out) in _FORMATS.items():
        if re.match(signature, start):
            return f"{kind}; {way_out}"
    text = start[:START_BYTES].replace(separator, b" ")
    controls = len(text) - len(text.translate(None, _CONTROLS))
    # UTF-16 without its mark shows by an early NUL.
    if b"\0" in text[:4] or controls > max(_MOST_CONTROLS * len(text), _STRAY_CONTROLS):
        return f"is binary or UTF-16; {_CONVERT} in UTF-8"
    return None
