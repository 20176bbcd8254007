-- For each of the tables $1, how to have a SELECT of its own rows planned, if the role may.
-- It is doubtful if the catalog alone shows that its size may say nothing of its rows.
SELECT c.oid,
       format('%s%I.%I', CASE WHEN children.exist THEN 'ONLY ' END, n.nspname, c.relname)
           AS relation,
       1 + (SELECT count(*) FROM pg_index WHERE indrelid = c.oid) AS locks,
       access.readable AND c.relkind <> 'p' AS plannable,
       children.are_foreign
       OR c.relkind <> 'p' AND c.relam <> (SELECT oid FROM pg_am WHERE amname = 'heap')
       OR NOT access.readable
          AND EXISTS (SELECT FROM pg_extension WHERE extname IN ('citus', 'timescaledb'))
           AS doubtful
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (
    SELECT count(*) > 0 AS exist,
           bool_or((SELECT relkind = 'f' FROM pg_class WHERE oid = inhrelid)) AS are_foreign
    FROM pg_inherits WHERE inhparent = c.oid AND c.relhassubclass
) children,
LATERAL (
    SELECT has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')
           AND NOT row_security_active(c.oid) AS readable
) access
WHERE c.oid = ANY ($1::oid[])
ORDER BY c.oid
