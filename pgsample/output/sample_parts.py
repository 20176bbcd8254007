"""A sample of a table as text, a part at a time, so that it need not fit in memory."""

import json
import textwrap
from dataclasses import replace
from typing import Any

from pgsample.commands.sample import SamplePart
from pgsample.output.formats.csv import as_csv
from pgsample.output.render import render

# One page cannot be written in parts.
WHOLE_FORMATS = ("html",)


def render_part(part: SamplePart, format: str, **options: Any) -> str:
    """Text that follows that of the parts before. For reading, each part is a table of its own."""
    if part.is_first and part.is_last:
        return render(part.sample, format, **options)
    if format == "json":
        return _json(part)
    if format == "csv" and not part.is_first:
        return as_csv(part.sample.rows)
    if format in ("csv", "copy"):
        return render(part.sample, format)
    return "\n" * (not part.is_first) + render(part, format, **options)


def _json(part: SamplePart) -> str:
    """The rows come first, and the last part adds the other fields."""
    text = '{\n  "rows": [\n' if part.is_first else ",\n"
    text += textwrap.indent(",\n".join(map(json.dumps, part.sample.rows)), "    ")
    if part.is_last:
        fields = json.loads(render(replace(part.sample, rows=()), "json"))
        del fields["rows"]
        text += "\n  ]," + json.dumps(fields, indent=2).removeprefix("{") + "\n"
    return text
