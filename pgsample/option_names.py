"""Options as a message names them: the keyword in Python, and the flag on the command line."""

from typing import Any

# Every other flag is its keyword with dashes.
_FLAGS = {
    "source": "-d",
    "columns": "-c",
    "groups": "-g",
    "expressions": "-e",
    "schemas": "--schema",
    "exclude_databases": "--exclude-database",
    "queries": "--query",
    "trial": "--try",
}
_as_flags = False


def name_options_as_flags() -> None:
    """For the whole process, threads included. Only the command line calls it."""
    global _as_flags
    _as_flags = True


def option(keyword: str, value: Any = None, *, flag: str | None = None) -> str:
    """`option("truth", "sketch")` is `truth='sketch'` in Python, and otherwise `--truth sketch`.

    `flag` is for a command whose flag for this keyword is not the usual one.
    """
    if not _as_flags:
        return f"`{keyword}`" if value is None else f"`{keyword}={value!r}`"
    prefix = "--no-" if value is False else "--"
    flag = flag or _FLAGS.get(keyword) or prefix + keyword.replace("_", "-")
    return flag if value is None or isinstance(value, bool) else f"{flag} {value}"
