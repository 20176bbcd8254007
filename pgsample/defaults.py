"""Default values, apart from the code that uses them so that `--help` can show them quickly."""

from typing import Literal

Truth = Literal["estimate", "sketch", "exact"]
Form = Literal["auto", "fraction", "count"]
RemedyChoice = Literal["auto", "override"]

TRUTH: Truth = "estimate"
PAGES = 30_000
SCAN_PAGES = 1_000_000
RUNS = 201
JOBS = 2
LOCK_TIMEOUT = 2.0
STATEMENT_TIMEOUT = 120.0
TIME_LIMIT = 1800.0
TRIAL_SECONDS = 60.0
QUERY_SECONDS = 20.0
AUDIT_RUNS = 5_000
AUDIT_ALPHA = 0.001


MAX_RUNS = 10_000
