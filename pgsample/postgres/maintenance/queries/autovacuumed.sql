-- Those of the tables $1 that autovacuum is at work on. Most roles cannot see a backend's type, but
-- all can see that it has no user.
SELECT l.relation::regclass::text AS name
FROM pg_locks l
JOIN pg_stat_activity a USING (pid)
WHERE l.relation = ANY ($1::oid[]) AND l.mode = 'ShareUpdateExclusiveLock' AND l.granted
  AND a.datname = current_database() AND a.usesysid IS NULL
  AND coalesce(a.backend_type, 'autovacuum worker') = 'autovacuum worker'
ORDER BY 1
