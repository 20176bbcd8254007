"""A second opinion on PostgreSQL's ANALYZE.

Names are imported on first use, so that `pgsample --help` loads neither NumPy nor Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pgsample.errors import (
    AccessError,
    IncompleteError,
    NotFoundError,
    PgsampleError,
    ServerError,
    UnsupportedError,
    UsageError,
)

if TYPE_CHECKING:
    from pgsample.commands.analyze import analyze
    from pgsample.commands.audit import audit
    from pgsample.commands.bounds import bounds
    from pgsample.commands.compare import compare
    from pgsample.commands.demo import demo
    from pgsample.commands.distinct import distinct
    from pgsample.commands.fix import fix
    from pgsample.commands.forecast import forecast
    from pgsample.commands.report import report
    from pgsample.commands.sample import sample_table
    from pgsample.commands.scan import scan
    from pgsample.diagnosis.database.baseline import changes_since
    from pgsample.output.render import render
    from pgsample.sampling.files.sample import sample_lines, sample_records
    from pgsample.sampling.one_call import sample

_HOMES = {
    "analyze": "commands.analyze",
    "audit": "commands.audit",
    "bounds": "commands.bounds",
    "changes_since": "diagnosis.database.baseline",
    "compare": "commands.compare",
    "demo": "commands.demo",
    "distinct": "commands.distinct",
    "fix": "commands.fix",
    "forecast": "commands.forecast",
    "render": "output.render",
    "report": "commands.report",
    "sample": "sampling.one_call",
    "sample_lines": "sampling.files.sample",
    "sample_records": "sampling.files.sample",
    "sample_table": "commands.sample",
    "scan": "commands.scan",
}

__all__ = [
    "AccessError",
    "IncompleteError",
    "NotFoundError",
    "PgsampleError",
    "ServerError",
    "UnsupportedError",
    "UsageError",
    "analyze",
    "audit",
    "bounds",
    "changes_since",
    "compare",
    "demo",
    "distinct",
    "fix",
    "forecast",
    "render",
    "report",
    "sample",
    "sample_lines",
    "sample_records",
    "sample_table",
    "scan",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pgsample' has no attribute {name!r}")
    return getattr(import_module(f"pgsample.{_HOMES[name]}"), name)
