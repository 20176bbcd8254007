-- A relation's columns. attstattarget is -1 for the default up to version 16, and NULL after.
SELECT a.attname::text AS name,
       quote_ident(a.attname) AS display_name,
       a.attnum::int AS number,
       a.atttypid AS type,
       a.atttypmod AS modifier,
       nullif(a.attcollation, 0)::regcollation::text AS collation,
       coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation), true)
           AS deterministic,
       CASE WHEN a.attgenerated = 'v' THEN 0 ELSE nullif(a.attstattarget::int, -1) END
           AS own_target,
       coalesce(a.attoptions, '{}') AS options,
       a.attgenerated <> '' AS generated,
       a.attnum = ANY (keys.indexed) IS TRUE AS indexed,
       a.attnum = ANY (keys.leading) IS TRUE AS leads_index,
       a.attnum = ANY (ARRAY(SELECT unnest(conkey) FROM pg_constraint
                             WHERE conrelid = $1::oid AND contype = 'f')) AS foreign_key,
       a.attnum = ANY (keys.unique) IS TRUE AS unique
FROM pg_attribute a,
(
    -- 403 is the fixed OID of the B-tree access method.
    SELECT array_agg(indkey[k]) AS indexed,
           array_agg(indkey[k]) FILTER (
               WHERE k = 0 AND indpred IS NULL
                 AND (SELECT relam FROM pg_class WHERE oid = indexrelid) = 403) AS leading,
           array_agg(indkey[k]) FILTER (
               WHERE indisunique AND indnkeyatts = 1 AND indpred IS NULL) AS unique
    FROM (SELECT indexrelid, indkey, indpred, indisunique, indnkeyatts,
                 generate_series(0, indnkeyatts - 1) AS k
          FROM pg_index WHERE indrelid = $1::oid AND indisvalid) i
) keys
WHERE a.attrelid = $1::oid AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
