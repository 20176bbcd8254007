"""Results as JSON. docs/json.md describes the fields."""

import json
from dataclasses import asdict
from typing import Any

from pgsample.formats import SCHEMA_VERSION
from pgsample.output.layout import RenderOptions


def write(result: Any, options: RenderOptions) -> str:
    fields = {"schema_version": SCHEMA_VERSION, "command": result.command} | asdict(result)
    if options.changes is not None:
        fields["changes"] = [asdict(change) for change in options.changes]
    return json.dumps(fields, indent=2, allow_nan=False) + "\n"
