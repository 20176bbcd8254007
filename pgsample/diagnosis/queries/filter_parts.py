"""A scan's conditions, sorted by what the planner and we can know of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pgsample.diagnosis.queries.evidence import TableEvidence
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.matches import MOST_CONDITIONS
from pgsample.postgres.heap.terms import (
    COMPARISONS,
    PATTERNS,
    Call,
    Constant,
    Term,
    columns_in,
    is_allowed,
)

# How the planner estimates it: from single values, from the histogram or null_frac, or by a guess.
Form = Literal["equality", "range", "pattern", "expression"]
_FORMS: tuple[Form, ...] = ("expression", "pattern", "range", "equality")


@dataclass(frozen=True)
class Part:
    """All the conditions on the same columns, as the planner pairs the two ends of a range."""

    condition: Term
    columns: tuple[Column, ...]
    form: Form
    subject: Column | None  # whose statistics it is estimated from


@dataclass(frozen=True)
class Parts:
    known: list[Part]  # that we can evaluate
    looked_up: list[Column]  # equal to a parameter, or to a column of another table
    unknown: list[Term]


def sort_conditions(terms: Sequence[Term], evidence: TableEvidence) -> Parts:
    table, looked_up, unknown = evidence.table, [], []
    by_columns: dict[tuple[Column, ...], list[Term]] = defaultdict(list)
    for term in terms:
        columns = columns_in(term, table)
        has_room = columns in by_columns or len(by_columns) < MOST_CONDITIONS
        if columns and has_room and is_allowed(term, table):
            by_columns[columns].append(term)
        elif column := _looked_up(term, evidence):
            looked_up.append(column)
        else:
            unknown.append(term)
    known = [_part(own, columns, evidence) for columns, own in by_columns.items()]
    return Parts(known, list(dict.fromkeys(looked_up)), unknown)


def _part(terms: list[Term], columns: tuple[Column, ...], evidence: TableEvidence) -> Part:
    forms = {term: _form(term, evidence) for term in terms}
    if any(form == "pattern" for form, _ in forms.values()):
        # An index scan adds the range that a prefix implies, which the planner does not count.
        forms = {
            term: found
            for term, found in forms.items()
            if not (isinstance(term, Call) and term.operation in (">=", "<"))
        }
    form, subject = min(forms.values(), key=lambda found: _FORMS.index(found[0]))
    condition = Call("AND", tuple(forms)) if len(forms) > 1 else next(iter(forms))
    return Part(condition, columns, form, subject)


def _form(term: Term, evidence: TableEvidence) -> tuple[Form, Column | None]:
    if subject := evidence.subject(term):
        return "equality", subject
    if not isinstance(term, Call):
        return "expression", None
    operator = term.operation.removesuffix(" ANY").removesuffix(" ALL")
    if operator in ("NOT", "AND", "OR"):
        found = [_form(each, evidence) for each in term.arguments]
        if len({subject for _, subject in found}) > 1:
            return "expression", None
        return min(found, key=lambda each: _FORMS.index(each[0]))
    varying = [each for each in term.arguments if not isinstance(each, Constant)]
    if len(varying) != 1 or not (subject := evidence.subject(varying[0])):
        return "expression", None
    if operator in ("=", "IS TRUE", "IS FALSE"):
        return "equality", subject
    if operator in (*COMPARISONS, "IS NULL", "IS DISTINCT FROM"):
        return "range", subject
    return (
        ("pattern", subject) if operator in (*PATTERNS, "@>", "<@", "&&") else ("expression", None)
    )


def _looked_up(term: Term, evidence: TableEvidence) -> Column | None:
    if not (isinstance(term, Call) and term.operation == "=" and len(term.arguments) == 2):
        return None
    for own, other in (term.arguments, term.arguments[::-1]):
        is_outside = not (isinstance(other, Constant) or columns_in(other, evidence.table))
        if is_outside and (subject := evidence.subject(own)):
            return subject
    return None
