-- Whether ANALYZE would run on a table. The MAINTAIN privilege came with version 17.
SELECT pg_has_role(c.relowner, 'USAGE')
       OR pg_has_role(d.datdba, 'USAGE')
       OR CASE WHEN current_setting('server_version_num')::int >= 170000
               THEN has_table_privilege(c.oid, 'MAINTAIN') ELSE false END AS allowed
FROM pg_class c, pg_database d
WHERE c.oid = $1::oid AND d.datname = current_database()
