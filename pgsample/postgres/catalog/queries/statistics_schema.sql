-- Whether statistics may be created beside a table, and the names of our pattern that are taken.
-- A role that does not own the table can only hand the script to one that does.
SELECT has_schema_privilege(
           CASE WHEN pg_has_role(c.relowner, 'USAGE') THEN current_user
                ELSE pg_get_userbyid(c.relowner) END,
           c.relnamespace, 'CREATE') AS may_create,
       ARRAY(SELECT stxname::text FROM pg_statistic_ext
             WHERE stxnamespace = c.relnamespace AND stxname ~ '_[0-9a-f]{6}$') AS taken
FROM pg_class c
WHERE c.oid = $1::oid
