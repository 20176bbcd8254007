"""The output formats. Each is written by the file of its name in `output/formats/`."""

from pgsample.errors import UsageError
from pgsample.option_names import option

SCHEMA_VERSION = 1

# The commands that have each format; None is every command.
FORMATS: dict[str, tuple[str, ...] | None] = {
    "text": None,
    "json": None,
    "markdown": None,
    "csv": None,
    "html": None,
    "prometheus": ("scan", "report", "forecast", "compare"),
    "sql": ("fix", "bounds"),
    "alembic": ("fix",),
    "django": ("fix",),
    "rails": ("fix",),
    "flyway": ("fix",),
    "copy": ("sample",),
}


def formats_of(command: str) -> list[str]:
    return [name for name, commands in FORMATS.items() if commands is None or command in commands]


def checked_format(command: str, format: str) -> str:
    if format not in (own := formats_of(command)):
        raise UsageError(
            f"{option('format')} must be one of {', '.join(own)} for {command}, not {format!r}."
        )
    return format
