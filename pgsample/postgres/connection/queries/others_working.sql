-- Whether another client is at work. Other roles' states are hidden, but their transactions show.
SELECT EXISTS (
    SELECT FROM pg_stat_activity
    WHERE pid <> pg_backend_pid() AND datid IS NOT NULL AND usesysid IS NOT NULL
      AND (state = 'active' OR backend_xid IS NOT NULL OR state IS NULL AND backend_xmin IS NOT NULL)
) AS working
