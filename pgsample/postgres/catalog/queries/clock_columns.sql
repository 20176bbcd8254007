-- The columns that the role may read, and what declares each a key.
SELECT a.attnum::int AS number,
       a.attidentity <> ''
           OR EXISTS (SELECT FROM pg_attrdef d
                      JOIN pg_depend p ON p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid
                                      AND p.refclassid = 'pg_class'::regclass
                      JOIN pg_class s ON s.oid = p.refobjid AND s.relkind = 'S'
                      WHERE d.adrelid = a.attrelid AND d.adnum = a.attnum) AS from_sequence,
       -- The columns of the narrowest unique index that has this one.
       (SELECT min(i.indnkeyatts)::int
        FROM pg_index i
        WHERE i.indrelid = a.attrelid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL
          AND a.attnum = ANY (i.indkey[0:i.indnkeyatts - 1])) AS key_width
FROM pg_attribute a
WHERE a.attrelid = $1::oid AND a.attnum > 0 AND NOT a.attisdropped
  AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
