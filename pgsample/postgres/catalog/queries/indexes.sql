-- Whole-table B-trees. A key's column is 0 if it is an expression, or has an operator class or a
-- collation of its own; `types` are the types that the operator classes are for, 0 if polymorphic.
SELECT keys.columns,
       keys.types,
       i.indisunique AS is_unique,
       keys.not_null,
       (SELECT array_agg(format('OPERATOR(%I.%s)', n.nspname, op.oprname) ORDER BY a.amopstrategy)
        FROM pg_opclass o
        JOIN pg_amop a ON a.amopfamily = o.opcfamily AND a.amopstrategy IN (3, 5)
                      AND a.amoplefttype = o.opcintype AND a.amoprighttype = o.opcintype
        JOIN pg_operator op ON op.oid = a.amopopr
        JOIN pg_namespace n ON n.oid = op.oprnamespace
        WHERE o.oid = i.indclass[0]) AS equal_and_greater,
       i.indoption[0] IN (1, 2) AS nulls_first -- ASC NULLS FIRST, or DESC NULLS LAST read backwards
FROM pg_index i
JOIN pg_class c ON c.oid = i.indexrelid AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'btree'),
LATERAL (
    SELECT array_agg(CASE WHEN o.opcdefault AND a.attcollation = i.indcollation[k]
                          THEN a.attnum ELSE 0 END ORDER BY k) AS columns,
           array_agg(CASE t.typtype WHEN 'p' THEN 0 ELSE t.oid END ORDER BY k) AS types,
           bool_and(coalesce(a.attnotnull, false)) AS not_null
    FROM generate_series(0, i.indnkeyatts - 1) AS k
    JOIN pg_opclass o ON o.oid = i.indclass[k]
    JOIN pg_type t ON t.oid = o.opcintype
    LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[k]
) keys
WHERE i.indrelid = $1::oid AND i.indisvalid AND i.indpred IS NULL
  -- A new index on updated rows is not yet usable by every snapshot.
  AND (NOT i.indcheckxmin OR age(i.xmin) > age(pg_snapshot_xmin(pg_current_snapshot())::xid))
