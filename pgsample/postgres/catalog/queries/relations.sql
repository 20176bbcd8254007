-- The tables and views with the names in $1, in every schema but the system's.
-- pg_get_viewdef waits for a lock on the view's tables, so it is called only if $2.
SELECT c.oid,
       n.nspname::text AS schema,
       c.relname::text AS name,
       ARRAY(SELECT attname::text FROM pg_attribute
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS columns,
       CASE WHEN c.relkind = 'v' THEN CASE WHEN $2 THEN pg_get_viewdef(c.oid) ELSE '' END END
           AS definition,
       tree.oids AS tree,
       tree.pages,
       ARRAY(SELECT attname::text FROM pg_index
             JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
             WHERE indrelid = c.oid AND indisunique AND indisvalid AND indnkeyatts = 1
               AND indpred IS NULL) AS unique_columns,
       (SELECT json_agg(json_build_array(child.attname, k.confrelid::int8, parent.attname))
        FROM pg_constraint k, unnest(k.conkey, k.confkey) pair (child, parent),
             pg_attribute child, pg_attribute parent
        WHERE k.conrelid = c.oid AND k.contype = 'f'
          AND child.attrelid = k.conrelid AND child.attnum = pair.child
          AND parent.attrelid = k.confrelid AND parent.attnum = pair.parent) AS foreign_keys
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (
    WITH RECURSIVE member (oid) AS (
        SELECT c.oid
        UNION
        SELECT inhrelid FROM pg_inherits JOIN member ON inhparent = member.oid
    )
    SELECT array_agg(oid) AS oids, sum(greatest(relpages, 0))::int8 AS pages
    FROM member JOIN pg_class USING (oid)
) tree
WHERE c.relname = ANY ($1::text[]::name[]) AND c.relkind IN ('r', 'm', 'p', 'v')
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
ORDER BY c.oid
