"""Score `explain` on queries with a planted cause, and on queries without one.

    createdb causes && psql -d causes -f sql/explain_tables.sql
    uv run python -m scripts.bench_explain -d causes

Each query of sql/explain_queries.sql goes in as SQL, as a text plan and as a JSON plan. The right
answers are written above the queries, and follow from how the tables were made.
"""

import argparse
import json
import re
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import psycopg

import pgsample
from pgsample.errors import PgsampleError
from scripts.measuring import SQL_FOLDER, machine

FORMS = ("SQL", "text", "JSON")
GOAL = 0.9
PLAIN_MISESTIMATE = 5.0
CASE = re.compile(r"^-- (?:none: .*|([a-z_ ]+): (\w+)\((.*)\))\n([^;]*);", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    query: str
    causes: tuple[str, ...]  # empty where the statistics are not at fault
    table: str | None
    columns: frozenset[str]

    def __str__(self) -> str:
        if not self.causes:
            return "no fault"
        return f"{' or '.join(self.causes)} in {self.table}({', '.join(sorted(self.columns))})"


def read_cases() -> list[Case]:
    return [
        Case(
            query,
            tuple(causes.split(" or ")) if causes else (),
            table or None,
            frozenset(re.findall(r"\w+", columns)),
        )
        for causes, table, columns, query in CASE.findall(
            (SQL_FOLDER / "explain_queries.sql").read_text()
        )
    ]


def inputs(connection: psycopg.Connection[Any], query: str) -> dict[str, str]:
    rows = connection.execute(f"EXPLAIN ANALYZE {query}".encode()).fetchall()
    [(plan,)] = connection.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}".encode()).fetchall()
    return {"SQL": query, "text": "\n".join(row for (row,) in rows), "JSON": json.dumps(plan)}


def errors(node: dict[str, Any]) -> Iterator[float]:
    if node["Actual Loops"]:
        expected, actual = max(node["Plan Rows"], 1), max(node["Actual Rows"], 1)
        yield max(expected / actual, actual / expected)
    for child in node.get("Plans", []):
        yield from errors(child)


def is_right(case: Case, misestimates: Sequence[Any]) -> bool:
    if not case.causes:
        return all(found.cause == "not_statistics" for found in misestimates)
    if not misestimates:
        return False
    first = misestimates[0]
    # A partition, named TABLE_1 and so on, stands for its table.
    same_table = re.fullmatch(rf"(public\.)?{case.table}(_\d+)?", str(first.table))
    return bool(same_table) and set(first.columns) == case.columns and first.cause in case.causes


def attempt(dsn: str, case: Case, text: str, seed: int) -> str | None:
    """What `explain` said, if that is wrong."""
    try:
        misestimates = pgsample.explain(dsn, text, seed=seed).misestimates
    except PgsampleError as error:
        return f"an error: {error}"
    if is_right(case, misestimates):
        return None
    said = [
        f"{found.cause} in {found.table}({', '.join(found.columns)}), "
        f"{found.estimated} for {found.actual}"
        for found in misestimates[:3]
    ]
    return "; ".join(said) or "nothing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-d", "--dsn", required=True)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    cases = read_cases()
    missed: dict[str, list[Case]] = {form: [] for form in FORMS}
    slowest = dict.fromkeys(FORMS, 0.0)
    with psycopg.connect(arguments.dsn, autocommit=True) as connection:
        print(machine(connection))
        for case in cases:
            texts, query = inputs(connection, case.query), " ".join(case.query.split())
            worst = max(errors(json.loads(texts["JSON"])[0]["Plan"]))
            # ANALYZE cannot be seeded, so a cause may fail to show. The query counts all the same.
            if case.causes and worst < PLAIN_MISESTIMATE:
                print(f"Only {worst:.1f}x off: {query}")
            for form in FORMS:
                start = time.perf_counter()
                wrong = attempt(arguments.dsn, case, texts[form], arguments.seed)
                slowest[form] = max(slowest[form], time.perf_counter() - start)
                if wrong:
                    missed[form].append(case)
                    print(f"Missed from {form}: {query}\n  planted: {case}\n  found:   {wrong}")
    sys.exit(0 if print_scores(cases, missed, slowest) else 1)


def print_scores(
    cases: list[Case], missed: dict[str, list[Case]], slowest: dict[str, float]
) -> bool:
    """Returns whether every goal was met."""
    planted = sum(bool(case.causes) for case in cases)
    print(f"\n| form | right first (goal {GOAL:.0%}) | blamed wrongly (goal 0) | slowest | goals |")
    print("|---|---|---|---|---|")
    met = []
    for form in FORMS:
        right = planted - sum(bool(case.causes) for case in missed[form])
        blamed = sum(not case.causes for case in missed[form])
        met.append(right >= GOAL * planted and not blamed)
        print(
            f"| {form} | {right} of {planted} | {blamed} of {len(cases) - planted} "
            f"| {slowest[form]:.1f} s | {'met' if met[-1] else 'missed'} |"
        )
    return all(met)


if __name__ == "__main__":
    main()
