-- What else can enlarge ANALYZE's sample: index expressions and extended statistics.
-- A NULL target means the default.
SELECT true AS is_index, nullif(a.attstattarget::int, -1) AS target, '{}'::int[] AS columns
FROM pg_index i
JOIN pg_attribute a ON a.attrelid = i.indexrelid AND i.indkey[a.attnum - 1] = 0
WHERE i.indrelid = $1::oid AND i.indisready AND i.indislive
UNION ALL
SELECT false, nullif(stxstattarget::int, -1), ARRAY(SELECT unnest(stxkeys)::int)
FROM pg_statistic_ext
WHERE stxrelid = $1::oid
