-- The options of the columns of the tables $1, as the catalog spells and orders them.
SELECT attrelid AS table, attnum::int AS number, attoptions AS options
FROM pg_attribute
WHERE attrelid = ANY ($1::oid[]) AND attoptions IS NOT NULL
