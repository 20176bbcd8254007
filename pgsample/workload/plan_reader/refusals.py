"""The reader's limits and errors. No message quotes the input, which may hold a row's values."""

from pgsample.errors import UsageError

MOST_CHARACTERS = 200_000_000
MOST_LINES = 5_000_000  # outside a log, or in one entry of it
MOST_NODES = 100_000
# Low enough that a caller may walk a plan by recursion.
MOST_DEPTH = 300

RUN_AGAIN = (
    "Save it whole with: psql -XAt -c 'EXPLAIN (ANALYZE, FORMAT JSON) SELECT ...' > plan.json"
)


def damaged(cause: str) -> UsageError:
    return UsageError(f"The plan is cut off or damaged: {cause}. {RUN_AGAIN}")


def too_large(limit: int, unit: str) -> UsageError:
    return UsageError(
        f"The input is too large: the limit is {limit:,} {unit}. "
        "Pass a part of the log, or the plan of a part of the query."
    )


def without_estimates() -> UsageError:
    return UsageError("The plan has no row estimates. Run EXPLAIN again without COSTS OFF.")


def other_format() -> UsageError:
    return UsageError(
        "The plan is in YAML or XML, which pgsample does not read. "
        "Use EXPLAIN (FORMAT JSON), or set auto_explain.log_format to json or text."
    )
