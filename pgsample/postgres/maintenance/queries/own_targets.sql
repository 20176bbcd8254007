-- Those of the tables $1 with a statistics target of their own on a column, an index's expression
-- or a statistics object, be it in a descendant.
WITH RECURSIVE tree (top, oid) AS (
    SELECT given, given FROM unnest($1::oid[]) AS given
    UNION
    SELECT tree.top, i.inhrelid FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid
)
SELECT DISTINCT top AS oid
FROM tree
WHERE EXISTS (SELECT FROM pg_attribute WHERE attrelid = tree.oid AND attstattarget > 0)
   OR EXISTS (SELECT FROM pg_index JOIN pg_attribute ON attrelid = indexrelid
              WHERE indrelid = tree.oid AND attstattarget > 0)
   OR EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = tree.oid AND stxstattarget > 0)
