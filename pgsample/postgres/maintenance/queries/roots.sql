-- The tables $1, with each partition replaced by the table at the top of its tree.
SELECT DISTINCT n.nspname AS schema, c.relname AS name
FROM unnest($1::oid[]) AS given
JOIN pg_class c ON c.oid = coalesce(pg_partition_root(given)::oid, given)
JOIN pg_namespace n ON n.oid = c.relnamespace
