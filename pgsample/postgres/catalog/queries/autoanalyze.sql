-- Whether autovacuum would analyze the table now; mirrors relation_needs_vacanalyze.
SELECT current_setting('autovacuum')::bool AND current_setting('track_counts')::bool
       AND NOT pg_is_in_recovery() AND own.enabled
       AND c.relkind IN ('r', 'm') AND c.relpersistence <> 't'
       AND pg_stat_get_mod_since_analyze(c.oid)
           > own.threshold + own.scale_factor * greatest(c.reltuples, 0) AS due,
       own.scale_factor
FROM pg_class c,
LATERAL (
    SELECT coalesce(min(option_value) FILTER (WHERE option_name = 'autovacuum_enabled'),
                    'on')::bool AS enabled,
           coalesce(min(option_value) FILTER (WHERE option_name = 'autovacuum_analyze_threshold'),
                    current_setting('autovacuum_analyze_threshold'))::float8 AS threshold,
           coalesce(min(option_value) FILTER (WHERE option_name = 'autovacuum_analyze_scale_factor'),
                    current_setting('autovacuum_analyze_scale_factor'))::float8 AS scale_factor
    FROM pg_options_to_table(c.reloptions)
) own
WHERE c.oid = $1::oid
