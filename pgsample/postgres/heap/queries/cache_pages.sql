-- The size of the shared cache, in pages.
SELECT pg_size_bytes(current_setting('shared_buffers')) / current_setting('block_size')::int AS pages
