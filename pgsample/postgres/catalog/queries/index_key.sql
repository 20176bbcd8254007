-- The column of a table's index of that name, if it has just one key.
SELECT a.attname::text AS name
FROM pg_index i
JOIN pg_class c ON c.oid = i.indexrelid
JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
WHERE i.indrelid = $1::oid AND c.relname = $2::name AND i.indnkeyatts = 1
