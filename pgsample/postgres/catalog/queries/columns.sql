-- A relation's columns. attstattarget is -1 for the default up to version 16, and NULL after.
SELECT a.attname::text AS name,
       quote_ident(a.attname) AS display_name,
       a.attnum::int AS number,
       a.atttypid AS type,
       a.atttypmod AS modifier,
       nullif(a.attcollation, 0)::regcollation::text AS collation,
       coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation), true)
           AS deterministic,
       CASE WHEN a.attgenerated = 'v' THEN 0 ELSE nullif(a.attstattarget::int, -1) END
           AS own_target,
       coalesce(a.attoptions, '{}') AS options,
       a.attgenerated <> '' AS generated
FROM pg_attribute a
WHERE a.attrelid = $1::oid AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
