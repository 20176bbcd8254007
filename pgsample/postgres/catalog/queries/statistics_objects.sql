-- All of a table's extended statistics, with what they hold. Only its owner sees that.
-- pg_stats_ext has the column "inherited" from version 15 on; hence the detour through JSON.
SELECT ARRAY(SELECT unnest(s.stxkeys)::int) AS columns,
       s.stxkind::text[] AS kinds,
       s.stxstattarget IS NOT DISTINCT FROM 0 AS disabled,
       pg_has_role(c.relowner, 'USAGE') AND NOT row_security_active(c.oid) AS visible,
       e.n_distinct::text AS counts,
       e.dependencies::text AS degrees
FROM pg_statistic_ext s
JOIN pg_class c ON c.oid = s.stxrelid
JOIN pg_namespace n ON n.oid = s.stxnamespace
LEFT JOIN pg_stats_ext e
       ON e.statistics_schemaname = n.nspname AND e.statistics_name = s.stxname
      AND coalesce((to_jsonb(e) ->> 'inherited')::bool, $3) = $2
WHERE s.stxrelid = $1::oid
ORDER BY s.oid
