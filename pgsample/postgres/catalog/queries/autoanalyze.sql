-- Whether autovacuum would analyze the table now; mirrors relation_needs_vacanalyze.
-- A table whose rows all turn over, as a queue's do, is never up to date. It counts as due if its
-- changes would make it so within the hour, or if they may not have been reported yet.
SELECT current_setting('autovacuum')::bool AND current_setting('track_counts')::bool
       AND NOT pg_is_in_recovery() AND own.enabled
       AND c.relkind IN ('r', 'm') AND c.relpersistence <> 't'
       AND (now.changes > now.threshold
            OR now.turns_over
               AND (now.seconds < 60 OR now.changes * 3600 > now.threshold * now.seconds) IS TRUE)
           AS due,
       own.threshold,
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
) own,
LATERAL (
    SELECT pg_stat_get_mod_since_analyze(c.oid) AS changes,
           own.threshold + own.scale_factor * greatest(c.reltuples, 0) AS threshold,
           pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid)
               > greatest(c.reltuples, 0) AS turns_over,
           extract(epoch FROM clock_timestamp() - greatest(pg_stat_get_last_analyze_time(c.oid),
                                                           pg_stat_get_last_autoanalyze_time(c.oid)))
               AS seconds
) now
WHERE c.oid = $1::oid
