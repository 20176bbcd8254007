-- The expressions of valid whole-table indexes, in the order in which the planner tries them:
-- the highest OID first. `type` is what the index stores, which may not be the expression's.
SELECT x.relname::text AS index,
       quote_ident(x.relname) AS display_name,
       a.attname::text AS attribute,
       a.attnum::int AS position,
       convert_to(pg_get_indexdef(x.oid, a.attnum, false), $3) AS text,
       a.atttypid AS type,
       a.atttypmod AS modifier,
       nullif(i.indcollation[a.attnum - 1], 0)::regcollation::text AS collation,
       coalesce((SELECT collisdeterministic FROM pg_collation
                 WHERE oid = i.indcollation[a.attnum - 1]), true) AS deterministic,
       nullif(a.attstattarget::int, -1) AS own_target,
       (SELECT amname::text FROM pg_am WHERE oid = x.relam) AS method,
       i.indisunique AND i.indnkeyatts = 1 AS is_unique,
       has_column_privilege(x.oid, a.attnum, 'SELECT') AS visible, -- the test in pg_stats
       EXISTS (SELECT FROM pg_stats
               WHERE schemaname = $2::name AND tablename = x.relname AND attname = a.attname
               OFFSET 0) AS analyzed,
       -- An operator runs its function, and a domain its checks. Built-in objects are not listed.
       NOT EXISTS (
           WITH RECURSIVE used (class, oid) AS (
               SELECT 'pg_class'::regclass::oid, x.oid
               UNION
               SELECT next.*
               FROM used,
               LATERAL (
                   SELECT refclassid, refobjid FROM pg_depend
                   WHERE classid = used.class AND objid = used.oid
                     AND refclassid = ANY ('{pg_proc,pg_operator,pg_type}'::regclass[]::oid[])
                   UNION ALL
                   SELECT tableoid, oid FROM pg_constraint
                   WHERE used.class = 'pg_type'::regclass AND contypid = used.oid
                   OFFSET 0
               ) next
           )
           SELECT FROM used
           WHERE (SELECT NOT rolsuper AND rolname <> current_user FROM pg_roles
                  WHERE oid = CASE used.class
                      WHEN 'pg_proc'::regclass
                      THEN (SELECT proowner FROM pg_proc WHERE oid = used.oid)
                      WHEN 'pg_operator'::regclass
                      THEN (SELECT oprowner FROM pg_operator WHERE oid = used.oid)
                      WHEN 'pg_type'::regclass
                      THEN (SELECT typowner FROM pg_type WHERE oid = used.oid AND typtype = 'd')
                  END)
       ) AS trusted
FROM pg_index i
JOIN pg_class x ON x.oid = i.indexrelid
JOIN pg_attribute a ON a.attrelid = x.oid AND i.indkey[a.attnum - 1] = 0
WHERE i.indrelid = $1::oid AND i.indisvalid AND i.indpred IS NULL
ORDER BY x.oid DESC, a.attnum
