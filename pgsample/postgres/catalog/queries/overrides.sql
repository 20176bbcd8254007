-- Every n_distinct option of the tables $1, beside the stored figure that it should have set.
SELECT a.attrelid AS table,
       a.attname::text AS column,
       o.option_name = 'n_distinct_inherited' AS inherited,
       o.option_value::float8 AS value,
       (SELECT s.n_distinct::float8 FROM pg_stats s
        WHERE s.schemaname = n.nspname AND s.tablename = c.relname AND s.attname = a.attname
          AND s.inherited = (o.option_name = 'n_distinct_inherited')) AS stored
FROM pg_attribute a
JOIN pg_class c ON c.oid = a.attrelid
JOIN pg_namespace n ON n.oid = c.relnamespace,
pg_options_to_table(a.attoptions) o
WHERE a.attrelid = ANY ($1::oid[]) AND a.attoptions IS NOT NULL AND NOT a.attisdropped
  AND o.option_value::float8 <> 0
ORDER BY a.attrelid, a.attnum
