#!/usr/bin/env bash
# The slow proofs of docs/production.md: PgBouncer, a standby, TLS, pgbench, restarts, huge
# catalogs, and many random tables against the seeded server. Arguments go to pytest.
# Needs pgbouncer, openssl and a C compiler; the servers are installed if need be.
set -euo pipefail
cd "$(dirname "$0")/.."
PGSAMPLE_TEST_EXAMPLES=${PGSAMPLE_TEST_EXAMPLES:-300} uv run pytest --production --seeded \
    tests/production tests/commands/test_random_tables.py "$@"
