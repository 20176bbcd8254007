-- The statistics that the planner uses today. Floats pass through text to keep their short form.
-- $5 holds the names of index expressions, by index and attribute; $6 lists those indexes.
SELECT coalesce($5::text::jsonb -> tablename::text ->> attname::text, attname::text) AS name,
       inherited,
       null_frac::text::float8,
       avg_width,
       n_distinct::text::float8,
       CASE WHEN $3 THEN convert_to(most_common_vals::text, $4) END AS most_common_vals,
       most_common_freqs::text::float8[],
       CASE WHEN $3 THEN convert_to(histogram_bounds::text, $4) END AS histogram_bounds,
       correlation::text::float8
FROM pg_stats
WHERE schemaname = (SELECT (SELECT nspname FROM pg_namespace WHERE oid = relnamespace)
                    FROM pg_class WHERE oid = $1::oid)
  AND tablename = ANY ((SELECT relname FROM pg_class WHERE oid = $1::oid) || $6::name[])
  AND inherited = $2
  AND coalesce($5::text::jsonb -> tablename::text ? attname::text, true)
