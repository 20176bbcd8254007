"""SQL that gives each value a 64-bit identity: the same exactly when the server calls them equal.

The server's own hash functions will not do. Those of bigint and the time types fold a value's
halves together, numeric's ignores the sign, some types have none, and containers inherit all of
it. Plain text fails the other way, as 1.0 equals 1.00. A type that is not listed here has no
identity, and the server groups it instead.
"""

from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.catalog.types import PgType
from pgsample.postgres.heap.reader import Cell
from pgsample.postgres.quoting import identifier, is_null

# Stands for NULL. It is no valid date or time, and as unlikely a bigint as any hash.
NULL_IDENTITY = 0x7FFFFFFE9E3779B9

# The value itself is the identity, so identities also keep the values' order and distances.
_RAW = {
    "int2": "int8send({0}::int8)",
    "int4": "int8send({0}::int8)",
    "int8": "int8send({0})",
    "oid": "int8send({0}::int8)",
    "bool": "int8send({0}::bool::int4::int8)",
    "char": 'int8send(({0}::"char"::int4 & 255)::int8)',  # it compares as unsigned
    "money": "cash_send({0})",
    "time": "time_send({0})",
    "timestamp": "timestamp_send({0})",
    "timestamptz": "timestamptz_send({0})",
    "date": "date_send({0})",
}
# Numbers that are not integers. Their identities still tell how much room there is between them.
_FLOAT = "float8send(CASE WHEN {0} = 'NaN' THEN 'NaN' ELSE {0}::float8 + 0 END)"  # -0 + 0 is 0
_FITS_MILLIONTHS = "min_scale({0}) <= 6 AND abs({0}) < 1e12"
_IS_NUMBER = "{0} <> 'NaN'"  # a numeric with a precision is never infinite
_MILLIONTHS = (
    "int8send(CASE WHEN {2} THEN ({0} * 1000000)::int8 "
    "ELSE {1} # 7640891576956012808 END)"  # the hashes of NaN and the infinities are small numbers
)
# Equal exactly when their text is.
_PRINTED = {*_RAW, "bit", "varbit", "uuid", "bytea", "timetz", "macaddr", "macaddr8", "pg_lsn"}
_PRINTED |= {"inet", "cidr", "tid", "xid", "xid8", "cid", "tsvector"}
_OWN_HASH = "hash_array_extended(ARRAY[{0}], 0)"
# These hash every byte that equality looks at, under the value's own collation.
_HASHED = {
    # The seed restores what the hash folds away. It is 0 for small numbers, so that the three
    # integer types hash alike.
    "int2": "hashint2extended({0}, 0)",
    "int4": "hashint4extended({0}, 0)",
    "int8": "hashint8extended({0}, ({0} >> 31) # ({0} >> 63))",
    "bool": "hashint4extended({0}::bool::int4, 0)",
    "date": (
        "hashint4extended(CASE WHEN isfinite({0}) THEN {0} - DATE '2000-01-01' "
        "ELSE 2147483647 * date_cmp({0}, '2000-01-01') END, 0)"
    ),
    "text": "hashtextextended({0}, 0)",
    "varchar": "hashtextextended({0}, 0)",
    "name": "hashtextextended({0}::text, 0)",
    "bpchar": "hashbpcharextended({0}, 0)",
    "other.citext": _OWN_HASH,
    "bytea": _OWN_HASH,
    "uuid": "uuid_hash_extended({0}, 0)",
    "float4": "hashfloat8extended({0}::float8, 0)",
    "float8": "hashfloat8extended({0}, 0)",
    # The seed tells apart what the hash does not: the signs, NaN and the infinities.
    "numeric": (
        "hash_numeric_extended({0}, CASE WHEN {0} < 0 THEN 4 WHEN {0} = 'NaN' THEN 8 ELSE 0 END)"
    ),
}
_FINITE_NUMERIC_HASH = "hash_numeric_extended({0}, CASE WHEN {0} < 0 THEN 4::int8 ELSE 0 END)"
_RANGE_ENDS = ("lower", "upper")
_RANGE_FLAGS = ("isempty", "lower_inc", "upper_inc")
_REWRITTEN = {
    # Its comparison takes a month as 30 days. Fields of an infinite interval are NULL.
    "interval": (
        "coalesce((extract(day FROM {0}) + extract(month FROM {0}) * 30) * 86400 "
        "+ extract(year FROM {0}) * 31104000 + extract(hour FROM {0}) * 3600 "
        "+ extract(minute FROM {0}) * 60 + extract(second FROM {0}), extract(epoch FROM {0}))::text"
    ),
    # The text without trailing zeros; the hash tells apart strings that this made alike.
    "jsonb": (
        r"jsonb_hash_extended({0}, 0)::text || "
        r"""regexp_replace({0}::text COLLATE "C", '\.0+\y|(\.\d*[1-9])0+\y', '\1', 'g')"""
    ),
}


def keeps_order(column: Column) -> bool:
    """Whether the identities are the values themselves, as integers."""
    return column.type.name in _RAW


def is_float(column: Column) -> bool:
    """Whether the identities are the bits of doubles."""
    return column.type.name in ("float4", "float8")


def keeps_distances(column: Column) -> bool:
    """Whether the identities are the values as integers, but for any of very many digits."""
    return keeps_order(column) or column.type.name == "numeric"


def has_identity(column: Column) -> bool:
    return hash_sql(column) is not None


def identity_cell(column: Column) -> Cell | None:
    """The cell of the column's identity, if it has one. NULL is NULL_IDENTITY, cut to width."""
    kind = column.type
    if kind.name in _RAW:
        identity = _RAW[kind.name].format(column.sql)
    elif is_float(column):
        identity = _FLOAT.format(column.sql)
    elif kind.name == "numeric":
        fits = _IS_NUMBER if _declared_to_fit(column) else _FITS_MILLIONTHS
        identity = _MILLIONTHS.format(column.sql, hash_sql(column), fits.format(column.sql))
    elif hashed := hash_sql(column):
        identity = f"int8send({hashed})"
    else:
        return None
    width = 4 if kind.name == "date" else 8
    null = NULL_IDENTITY.to_bytes(8)[:width].hex()
    sql = f"coalesce({identity}, '\\x{null}'::bytea)"
    return Cell(sql, width, kind.toastable, column.search_path, _prints_dates(column))


def _declared_to_fit(column: Column) -> bool:
    """Whether a numeric's precision and scale allow only what _FITS_MILLIONTHS would."""
    precision, scale = divmod(column.modifier - 4, 2**16)  # a negative scale comes out as large
    return column.modifier >= 4 and scale <= 6 and precision - scale <= 12


def _prints_dates(column: Column) -> bool:
    """Whether the identity may come from text that depends on DateStyle."""

    def holds_dates(kind: PgType) -> bool:
        dated = ("date", "timestamp", "timestamptz")
        return any(part.name in dated or holds_dates(part) for part in kind.parts)

    return any(holds_dates(member.type) for member in column.members or [column])


def null_identity(cell: Cell) -> int:
    return NULL_IDENTITY >> 8 * (8 - cell.width)


def hash_sql(column: Column) -> str | None:
    """An identity that is also spread evenly over the bigints, and NULL for NULL."""
    kind, value = column.type, column.sql
    if column.members:
        cells = [identity_cell(member) for member in column.members]
        return None if None in cells else _OWN_HASH.format(" || ".join(c.sql for c in cells if c))
    if kind.name == "numeric" and _declared_to_fit(column):
        return _FINITE_NUMERIC_HASH.format(value)
    if kind.name in _HASHED:
        return _hashed(kind, value)
    if kind.name in _RAW:
        return _unless_null(value, _OWN_HASH.format(_RAW[kind.name].format(value)))
    text = _canonical_text(kind, value, column.deterministic)
    return text and f'hashtextextended(({text}) COLLATE "C", 0)'


def _hashed(kind: PgType, value: str) -> str:
    template = _HASHED[kind.name]
    # An array that holds NULL is not NULL.
    return (
        _unless_null(value, template.format(value))
        if template is _OWN_HASH
        else template.format(value)
    )


def _unless_null(value: str, sql: str) -> str:
    return f"CASE WHEN NOT {is_null(value)} THEN {sql} END"


def _prints_canonically(kind: PgType, deterministic: bool) -> bool:
    if kind.kind in "arm":
        return not kind.custom_order and _prints_canonically(kind.parts[0], deterministic)
    is_text = kind.name in ("text", "varchar", "name")
    return kind.name in _PRINTED or kind.kind == "e" or (is_text and deterministic)


def _canonical_text(kind: PgType, value: str, deterministic: bool) -> str | None:
    """Text that is equal exactly when the values are, and NULL for NULL."""
    if _prints_canonically(kind, deterministic):
        return f"{value}::text"
    if kind.name in _REWRITTEN:
        return _REWRITTEN[kind.name].format(value)
    if kind.name in _HASHED:
        return f"({_hashed(kind, value)})::text"
    if kind.kind in "am":
        element = _canonical_text(kind.parts[0], "element.value", deterministic)
        shape = f"coalesce(array_dims({value}), '') || " if kind.kind == "a" else ""
        # Expanded in the select list, records stay whole.
        elements = f"ARRAY(SELECT {element} FROM (SELECT unnest({value}) AS value) AS element)"
        return element and _unless_null(value, f"{shape}{elements}::text")
    if kind.kind == "r" and not kind.custom_order:
        parts = [_canonical_text(kind.parts[0], f"{end}({value})", False) for end in _RANGE_ENDS]
        parts += [f"{flag}({value})::text" for flag in _RANGE_FLAGS]
    elif kind.kind == "c":
        parts = [
            _canonical_text(part, f"({value}).{identifier(name)}", False)
            for part, name in zip(kind.parts, kind.field_names, strict=True)
        ]
    else:
        return None
    if None in parts:
        return None
    listed = ", ".join(f'({part}) COLLATE "C"' for part in parts)
    return _unless_null(value, f"ARRAY[{listed}]::text[]::text")
