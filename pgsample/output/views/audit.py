"""The audits' verdicts."""

from pgsample.commands.audit import Audit, AuditCheck
from pgsample.output.document import Document, Grid, Heading, Line, Paragraph
from pgsample.output.records import RecordTable, flattened
from pgsample.output.wording import plural

_HEADERS = ("sampler", "guarantee", "test", "p", "verdict")


def view(audit: Audit) -> Document:
    claimed = [check for check in audit.checks if check.claimed]
    failed = sum(not check.passed for check in claimed)
    outcome = f"{failed} failed" if failed else "all passed"
    footer = (
        f"A test fails below p = {audit.alpha / len(audit.checks):.2g}, so correct samplers fail "
        f"this audit at most once in {1 / audit.alpha:,.0f} times. Seed {audit.seed}."
    )
    return [
        Heading(f"{plural(len(claimed), 'guarantee')}, {audit.runs:,} runs each: {outcome}"),
        Grid(_HEADERS, list(map(_line, audit.checks)), numeric=(3,)),
        Paragraph(footer, tone="faint"),
    ]


def records(audit: Audit) -> RecordTable:
    return flattened(AuditCheck, (({}, check) for check in audit.checks))


def _line(check: AuditCheck) -> Line:
    cells = [check.sampler, check.guarantee, check.test, f"{check.p_value:.2g}"]
    if not check.claimed:
        return Line([*cells, "not claimed" if check.passed else "rejected; not claimed"], "faint")
    if check.passed:
        return Line([*cells, "passed"])
    impossible = check.statistic is None
    return Line([*cells, "FAILED: gave an impossible sample" if impossible else "FAILED"], "bad")
