-- The statistics that the planner uses today. Floats pass through text to keep their short form.
-- $6 holds the names of index expressions, by index and attribute; $7 is $2 and those indexes.
SELECT coalesce($6::text::jsonb -> tablename::text ->> attname::text, attname::text) AS name,
       inherited,
       null_frac::text::float8,
       avg_width,
       n_distinct::text::float8,
       CASE WHEN $4 THEN convert_to(most_common_vals::text, $5) END AS most_common_vals,
       most_common_freqs::text::float8[],
       CASE WHEN $4 THEN convert_to(histogram_bounds::text, $5) END AS histogram_bounds,
       correlation::text::float8
FROM pg_stats
WHERE schemaname = $1::name AND tablename = ANY ($7::name[]) AND inherited = $3
  AND (tablename = $2::name OR $6::text::jsonb -> tablename::text ? attname::text)
