-- Tables that a name might have meant: in another schema, or spelled in another case.
SELECT format('%I.%I', n.nspname, c.relname) AS name
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'm')
  AND lower(replace($1, '"', '')) IN (lower(c.relname), lower(n.nspname || '.' || c.relname))
ORDER BY 1
LIMIT 3
