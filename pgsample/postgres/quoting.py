"""Names and values as SQL text."""

import re
from collections.abc import Iterable


def identifier(*parts: str) -> str:
    """A possibly qualified name, always quoted."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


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


def is_null(sql: str) -> str:
    """IS NULL would also be true of a record whose fields are all NULL."""
    return f"({sql} IS NOT DISTINCT FROM NULL)"


def script_name(*parts: str) -> str:
    """A name on one line, with nothing in it that a terminal or a driver would act on."""

    def is_plain(text: str) -> bool:
        return text.isprintable() and not re.search("[:%]", text)

    def escaped(character: str) -> str:
        return (
            character if is_plain(character) and character != "\\" else f"\\+{ord(character):06X}"
        )

    return ".".join(
        identifier(part) if is_plain(part) else "U&" + identifier("".join(map(escaped, part)))
        for part in parts
    )


def literal(text: str) -> str:
    """Invisible characters are escaped, so that it is safe to print and to paste."""
    quoted = text.replace("'", "''")
    if text.isprintable() and "\\" not in text:
        return f"'{quoted}'"
    doubled = quoted.replace("\\", "\\\\")
    return "E'" + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in doubled) + "'"
