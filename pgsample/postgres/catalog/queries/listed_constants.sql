-- The pairs of a column in $3 and a constant in $4 that are among the most common values of $1.$2.
SELECT asked.name, asked.constant
FROM unnest($3::text[], $4::text[]) AS asked (name, constant)
WHERE EXISTS (SELECT FROM pg_stats
              WHERE schemaname = $1::name AND tablename = $2::name AND attname = asked.name::name
                AND NOT inherited AND asked.constant = ANY (most_common_vals::text::text[])
              OFFSET 0)
