"""A query's plan before and after a fix."""

from collections.abc import Iterator

from pgsample.commands.fix import QueryPlans
from pgsample.output.document import Code, Document, Paragraph
from pgsample.output.wording import plural
from pgsample.workload.plans import Plan

_MOST_PLAN_LINES = 30


def plan_blocks(plans: QueryPlans, name: str) -> Document:
    if problem := plans.before.problem or plans.after.problem:
        return [Paragraph(problem, f"{name} has no plan.", "doubtful")]
    verdict = "The plan changes." if plans.changed else "The plan stays the same."
    lines = ["before", *_plan_lines(plans.before), "after", *_plan_lines(plans.after)]
    return [Paragraph(verdict, f"{name}:"), Code(lines)]


def _plan_lines(plan: Plan) -> Iterator[str]:
    for node in plan.nodes[:_MOST_PLAN_LINES]:
        target = (f" using {node.index}" if node.index else "") + (
            f" on {node.table}" if node.table else ""
        )
        figures = f"rows {node.rows:,}, cost {node.cost:,.0f}"
        yield f"{'  ' * (node.depth + 1)}{node.operation}{target}  ({figures})"
    if hidden := plan.nodes[_MOST_PLAN_LINES:]:
        yield f"  ... and {plural(len(hidden), 'more step')}"
