-- Whether any session waits for a lock that the given backend holds.
SELECT EXISTS (SELECT FROM pg_catalog.pg_locks
               WHERE NOT granted AND $1::int OPERATOR(pg_catalog.=) ANY (pg_catalog.pg_blocking_pids(pid)))
