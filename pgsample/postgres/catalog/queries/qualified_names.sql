-- The schema and table that each name means. One that is not found takes the schema in which it
-- would be created. Runs under the user's search_path, so every built-in name is qualified.
SELECT given, parts[pg_catalog.cardinality(parts)] AS name,
       CASE WHEN pg_catalog.cardinality(parts) OPERATOR(pg_catalog.>) 1 THEN parts[1]
            ELSE coalesce(n.nspname, pg_catalog.current_schema(), 'pg_catalog')::pg_catalog.text
       END AS schema
FROM pg_catalog.unnest($1::pg_catalog.text[]) AS given
CROSS JOIN pg_catalog.parse_ident(given) AS parts
LEFT JOIN pg_catalog.pg_class c
       ON c.oid OPERATOR(pg_catalog.=)
          -- A look-up in a schema that the role may not use is an error.
          CASE WHEN pg_catalog.cardinality(parts) OPERATOR(pg_catalog.=) 1
               THEN pg_catalog.to_regclass(given)::pg_catalog.oid END
LEFT JOIN pg_catalog.pg_namespace n ON n.oid OPERATOR(pg_catalog.=) c.relnamespace
