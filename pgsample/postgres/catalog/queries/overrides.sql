-- Every n_distinct option of the tables $1, beside the stored figure that it should have set.
SELECT a.attrelid AS table,
       a.attname::text AS column,
       o.option_name = 'n_distinct_inherited' AS inherited,
       o.option_value::float8 AS value,
       (SELECT s.n_distinct::float8 FROM pg_stats s
        WHERE s.schemaname = n.nspname AND s.tablename = c.relname AND s.attname = a.attname
          AND s.inherited = (o.option_name = 'n_distinct_inherited')) AS stored,
       a.attstattarget IS DISTINCT FROM 0 AS is_analyzed
FROM pg_attribute a
JOIN pg_class c ON c.oid = a.attrelid
JOIN pg_namespace n ON n.oid = c.relnamespace,
pg_options_to_table(a.attoptions) o
WHERE a.attrelid = ANY ($1::oid[]) AND a.attoptions IS NOT NULL AND NOT a.attisdropped
  AND o.option_value::float8 <> 0
  -- TimescaleDB copies a parent's options to its children, where this one does nothing.
  AND NOT (o.option_name = 'n_distinct_inherited' AND NOT c.relispartition AND NOT c.relhassubclass
           AND EXISTS (SELECT FROM pg_inherits
                       JOIN pg_attribute p ON p.attrelid = inhparent AND p.attname = a.attname
                       WHERE inhrelid = c.oid
                         AND o.option_name || '=' || o.option_value = ANY (p.attoptions) OFFSET 0))
ORDER BY a.attrelid, a.attnum
