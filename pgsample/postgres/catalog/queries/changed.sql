-- The heaps that no longer have the name, the file or the bounds that they had in the snapshot.
-- These functions read today's catalog, not the snapshot's. Locking pg_class refreshes their cache.
SELECT was.oid
FROM unnest($1::oid[], $2::text[], $3::oid[], $4::text[]) AS was (oid, name, filenode, bounds),
LATERAL (SELECT oid FROM pg_class WHERE oid = was.oid OFFSET 0) c,
pg_identify_object('pg_class'::regclass, c.oid, 0) AS now
WHERE now.schema || '.' || now.name IS DISTINCT FROM was.name
   OR pg_relation_filenode(c.oid) IS DISTINCT FROM was.filenode
   OR was.bounds IS NOT NULL AND pg_get_partition_constraintdef(c.oid) IS DISTINCT FROM was.bounds
