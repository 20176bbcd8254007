-- Validated one-column foreign keys whose two ends agree on what is equal.
SELECT child.attnum::int AS number,
       CASE WHEN c.relkind = 'r' THEN 'ONLY ' ELSE '' END || k.confrelid::regclass AS parent
FROM pg_constraint k
JOIN pg_class c ON c.oid = k.confrelid
JOIN pg_attribute child ON child.attrelid = k.conrelid AND child.attnum = k.conkey[1]
JOIN pg_attribute parent ON parent.attrelid = k.confrelid AND parent.attnum = k.confkey[1]
WHERE k.conrelid = $1::oid AND k.contype = 'f' AND k.convalidated AND cardinality(k.conkey) = 1
  AND child.attcollation = parent.attcollation
  AND (child.atttypid = parent.atttypid
       OR ARRAY[child.atttypid, parent.atttypid]::regtype[] <@ '{int2,int4,int8}'
       OR ARRAY[child.atttypid, parent.atttypid]::regtype[] <@ '{text,varchar}')
  -- A key to a partitioned table has a further row for each partition, which bounds nothing.
  AND NOT EXISTS (SELECT FROM pg_constraint whole
                  WHERE whole.oid = k.conparentid AND whole.conrelid = k.conrelid)
