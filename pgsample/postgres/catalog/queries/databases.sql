-- The server's databases. A limit of -2 marks one whose DROP DATABASE was interrupted.
SELECT datname::text AS name
FROM pg_database
WHERE datallowconn AND NOT datistemplate AND datconnlimit <> -2
ORDER BY datname
