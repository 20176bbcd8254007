"""The demo: a report, then the fix and what it does to a query."""

from pgsample.commands.demo import Demo
from pgsample.output.document import Code, Command, Document, Heading, Paragraph
from pgsample.output.views import report
from pgsample.output.views.plans import plan_blocks
from pgsample.output.views.report import figures, records, stakes

__all__ = ["figures", "records", "stakes", "view"]


def view(demo: Demo) -> Document:
    findings = [block for block in report.view(demo) if not isinstance(block, Command)]
    [plans] = demo.fix.plans
    before, after = 1000 * demo.seconds_before, 1000 * demo.seconds_after
    return [
        *findings,
        Heading(f"pgsample fix {demo.table} --apply"),
        Code([f"{statement};" for statement in demo.fix.statements]),
        *(
            Paragraph(
                f"It is left alone. It has no index, so a higher target is spent on it only if you "
                f"name it: {left.helpful_target} would mend it.",
                f"{left.column}:",
            )
            for left in demo.fix.declined
            if left.helpful_target
        ),
        *plan_blocks(plans, demo.query),
        Paragraph(
            f"The query took {before:.1f} ms before, and takes {after:.1f} ms now.", tone="good"
        ),
        Command("pgsample scan -d DATABASE", "Next, on your own database, which it only reads:"),
    ]
