"""Sampled rows in COPY's text format, in UTF-8: they load back exactly."""

import re

from pgsample.commands.sample import TableSample
from pgsample.output.layout import RenderOptions

# What COPY would misread, and the other controls, which a terminal would obey.
_SPECIAL = re.compile(r"[\\\x00-\x1f\x7f-\x9f]")
_ESCAPES = {"\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}


def write(sample: TableSample, options: RenderOptions) -> str:
    return "".join("\t".join(map(_value, row)) + "\n" for row in sample.rows)


def _value(value: str | None) -> str:
    return r"\N" if value is None else _SPECIAL.sub(_escape, value)


def _escape(match: re.Match[str]) -> str:
    return _ESCAPES.get(match[0]) or "".join(f"\\{byte:03o}" for byte in match[0].encode())
