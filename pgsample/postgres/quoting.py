"""Names and values as SQL text.

What is sent to the server is quoted by psycopg. What is printed for a person to run is quoted by
the `script_` functions, because psycopg leaves line breaks and terminal escapes as they are.
"""

import re
from collections.abc import Iterable, Mapping

from psycopg import sql

from pgsample.errors import UsageError

SettingValue = str | int | tuple[str, ...]


def identifier(*parts: str) -> str:
    """A possibly qualified name, always quoted."""
    try:
        return sql.Identifier(*parts).as_string()
    except UnicodeEncodeError:
        raise UsageError("A name is not valid UTF-8; retype it.") from None


def literal(value: str | int) -> str:
    return sql.quote(value)


def set_statements(settings: Mapping[str, SettingValue], *, local: bool) -> list[str]:
    """A SET for each setting. A tuple is a list, such as the schemas of search_path."""
    command = "SET LOCAL" if local else "SET"
    return [
        f"{command} {name} = "
        + ", ".join(map(literal, value if isinstance(value, tuple) else [value]))
        for name, value in settings.items()
    ]


def array_text(values: Iterable[str], delimiter: str = ",") -> str:
    """Elements joined as the server prints an array; mirrors array_out."""
    special = re.compile(rf'^(null)?\Z|[{{}}"\\ \t\n\r\v\f{re.escape(delimiter)}]', re.IGNORECASE)
    elements = (
        '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"' if special.search(value) else value
        for value in values
    )
    return "{" + delimiter.join(elements) + "}"


def array_elements(text: str, delimiter: str = ",") -> list[str]:
    """The inverse of `array_text`."""
    element = rf'"((?:[^"\\]|\\.)*)"|([^{re.escape(delimiter)}]+)'
    return [
        bare or re.sub(r"\\(.)", r"\1", quoted, flags=re.DOTALL)
        for quoted, bare in re.findall(element, text[1:-1], re.DOTALL)
    ]


def is_null(value: str) -> str:
    """A test for NULL. IS NULL would also be true of a record whose fields are all NULL."""
    return f"({value} IS NOT DISTINCT FROM NULL)"


def _is_inert(text: str) -> bool:
    """`$` could end a dollar quote, or start a placeholder of Flyway's."""
    return text.isprintable() and not re.search("[:%$]", text)


def inert_literal(text: str) -> str:
    """A string that is as safe in a script as a `script_name` is."""
    quoted = text.replace("'", "''")
    if _is_inert(text) and "\\" not in text:
        return f"'{quoted}'"
    escaped = (c if _is_inert(c) and c != "\\" else f"\\U{ord(c):08X}" for c in quoted)
    return f"E'{''.join(escaped)}'"


def script_name(*parts: str) -> str:
    """A name on one line, with nothing in it that a terminal or a driver would act on."""

    def escaped(character: str) -> str:
        return (
            character if _is_inert(character) and character != "\\" else f"\\+{ord(character):06X}"
        )

    return ".".join(
        identifier(part) if _is_inert(part) else "U&" + identifier("".join(map(escaped, part)))
        for part in parts
    )


def script_literal(text: str) -> str:
    """A string with its invisible characters escaped, so that it is safe to print and paste."""
    quoted = text.replace("'", "''")
    if text.isprintable() and "\\" not in text:
        return f"'{quoted}'"
    doubled = quoted.replace("\\", "\\\\")
    return "E'" + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in doubled) + "'"
