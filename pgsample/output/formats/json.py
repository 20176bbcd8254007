"""Results as JSON. docs/json.md describes the fields."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pgsample.formats import SCHEMA_VERSION


def as_json(result: Any, changes: Sequence[Any] | None = None) -> str:
    fields = {"schema_version": SCHEMA_VERSION, "command": result.command} | asdict(result)
    if changes is not None:
        fields["changes"] = [asdict(change) for change in changes]
    return json.dumps(fields, indent=2, allow_nan=False) + "\n"
