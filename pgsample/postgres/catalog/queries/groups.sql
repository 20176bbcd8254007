-- A table's extended statistics of kind ndistinct. Only its owner sees the stored figures.
-- pg_stats_ext has the column "inherited" from version 15 on; hence the detour through JSON.
SELECT n.nspname::text AS schema,
       s.stxname::text AS name,
       ARRAY(SELECT unnest(s.stxkeys)::int) AS columns,
       nullif(s.stxstattarget::int, -1) AS target,
       (SELECT e.n_distinct::text FROM pg_stats_ext e
        WHERE e.statistics_schemaname = n.nspname AND e.statistics_name = s.stxname
          AND coalesce((to_jsonb(e) ->> 'inherited')::bool, $3) = $2) AS stored
FROM pg_statistic_ext s
JOIN pg_namespace n ON n.oid = s.stxnamespace
WHERE s.stxrelid = $1::oid AND 'd' = ANY (s.stxkind) AND s.stxstattarget IS DISTINCT FROM 0
ORDER BY s.oid
