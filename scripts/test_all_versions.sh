#!/usr/bin/env bash
# Run the tests, the seeded comparisons included, on every supported version of PostgreSQL.
# Arguments go to pytest: `scripts/test_all_versions.sh -m seeded` runs only those comparisons.
set -euo pipefail
cd "$(dirname "$0")/.."
# A version that conda-forge lacks must be installed, or named by PGSAMPLE_PG_BIN.
for version in 14 15 16 17 18 19; do
    uv run pytest --quiet --pg "$version" --seeded "$@"
done
