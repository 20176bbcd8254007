-- Whether each heap still has the name, the file and the bounds that it had in the snapshot.
-- These functions read today's catalog, not the snapshot's. Locking pg_class refreshes their cache.
SELECT bool_and(
           now.schema || '.' || now.name IS NOT DISTINCT FROM was.name
           AND pg_relation_filenode(c.oid) IS NOT DISTINCT FROM was.filenode
           AND (was.bounds IS NULL
                OR pg_get_partition_constraintdef(c.oid) IS NOT DISTINCT FROM was.bounds)
       ) AS unchanged
FROM unnest($1::oid[], $2::text[], $3::oid[], $4::text[]) AS was (oid, name, filenode, bounds),
LATERAL (SELECT oid FROM pg_class WHERE oid = was.oid OFFSET 0) c,
pg_identify_object('pg_class'::regclass, c.oid, 0) AS now
