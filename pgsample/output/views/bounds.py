"""Range bounds, and the SQL that uses them."""

from pgsample.commands.bounds import Bounds, Partition
from pgsample.output.document import Code, Document, Grid, Heading, Line, Paragraph
from pgsample.output.records import RecordTable, flattened
from pgsample.output.wording import pages_read, percent, plural

_HEADERS = ("partition", "from", "to (excluded)", "rows")
_UNEVEN = 1.5


def view(bounds: Bounds) -> Document:
    lines = [_line(number, part) for number, part in enumerate(bounds.partitions, 1)]
    return [
        Heading(_title(bounds)),
        Grid(_HEADERS, lines, numeric=(0, 3)),
        *(Paragraph(text, tone="doubtful") for text in _warnings(bounds)),
        Code(bounds.sql),
        Paragraph(_footer(bounds), tone="faint"),
    ]


def records(bounds: Bounds) -> RecordTable:
    return flattened(Partition, (({}, part) for part in bounds.partitions))


def notes(bounds: Bounds) -> list[str]:
    """The comments above the SQL."""
    return [_title(bounds), *_warnings(bounds), _footer(bounds)]


def _title(bounds: Bounds) -> str:
    return f"{bounds.table}: {plural(len(bounds.partitions), 'range')} of {bounds.column}"


def _line(number: int, part: Partition) -> Line:
    lower = "MINVALUE" if part.lower is None else part.lower
    upper = "MAXVALUE" if part.upper is None else part.upper
    return Line([str(number), lower, upper, f"{part.share:.2%}"])


def _warnings(bounds: Bounds) -> list[str]:
    found, largest = len(bounds.partitions), max(part.share for part in bounds.partitions)
    warnings = []
    if found < bounds.requested:
        warnings.append(
            f"The sample has only {plural(found, 'different value')}, "
            f"too few for {bounds.requested:,} partitions."
        )
    elif largest * found > _UNEVEN * (1 - bounds.null_share):
        warnings.append("The sizes are uneven because rows with one value cannot be parted.")
    if bounds.null_share:
        share = percent(bounds.null_share, 1)
        warnings.append(f"NULL, in {share} of the rows, fits only the DEFAULT partition.")
    return warnings


def _footer(bounds: Bounds) -> str:
    points = bounds.sample_rows * (1 - bounds.null_share) / len(bounds.partitions)
    basis = (
        f"From {plural(bounds.sample_rows, 'sampled row')}; 19 partitions in 20 should be within "
        f"{percent(2, points**0.5)} of their share (raise -n to narrow it)."
    )
    if bounds.read_all_rows:
        basis = f"From all {plural(bounds.sample_rows, 'row')}."
    return f"{basis} {pages_read(bounds.pages_read, bounds.pages, bounds.seed)}"
