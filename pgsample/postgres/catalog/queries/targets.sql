-- The columns of the tables $1 that have a statistics target of their own.
SELECT attrelid AS table,
       attname::text AS column,
       attstattarget::int AS value,
       attstattarget > current_setting('default_statistics_target')::int AS is_raised
FROM pg_attribute
WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND NOT attisdropped AND attstattarget >= 0
ORDER BY attrelid, attnum
