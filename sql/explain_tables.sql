-- The tables of scripts/bench_explain.py, each with one planted cause. Run it in a new database.
-- Low statistics targets let these sizes show what far larger tables would at the default.

DO $$ BEGIN
    EXECUTE format('ALTER DATABASE %I SET default_statistics_target = 10', current_database());
END $$;
SET default_statistics_target = 10;
SELECT setseed(0.25);

-- `columns` is SQL in n, the row's number. Every table also has id, region and amount, all healthy.
CREATE PROCEDURE pg_temp.make(name text, rows int, columns text, fill int = 100)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'CREATE TABLE %I WITH (autovacuum_enabled = off, fillfactor = %s) AS
         SELECT n AS id, floor(random() * 4)::int AS region, floor(random() * 1000)::int AS amount,
                %s
         FROM generate_series(1, %s) AS n', name, fill, columns, rows);
    EXECUTE format('ALTER TABLE %I ADD PRIMARY KEY (id)', name);
END
$$;

-- Healthy.
CALL pg_temp.make('picks', 100, '''pick '' || n AS label');
CALL pg_temp.make('customers', 20000, $$'User' || n || '@example.com' AS email, n % 5 AS tier$$);
CALL pg_temp.make('payments', 200000, $$1 + floor(random() * 20000)::int AS customer_id,
    (ARRAY['card', 'cash', 'wire'])[1 + floor(random() * 3)] AS method,
    DATE '2024-01-01' + floor(random() * 700)::int AS day, md5(n::text) AS note$$);

-- layout: an order's 20 lines lie together, and ANALYZE reads few of the pages.
CALL pg_temp.make('order_lines', 400000, 'n / 20 AS order_id', 25);
CREATE INDEX ON order_lines (order_id);
ALTER TABLE order_lines ALTER id SET STATISTICS 2, ALTER region SET STATISTICS 2,
    ALTER amount SET STATISTICS 2, ALTER order_id SET STATISTICS 2;

-- skew: eight visitors have 90% of the rows, and the others one each. The order is random.
CALL pg_temp.make('clicks', 200000,
    'CASE WHEN random() < 0.9 THEN -1 - floor(random() * 8)::int ELSE n END AS visitor');
INSERT INTO clicks VALUES (0, 0, 0, 0);

-- missed_value: ten sellers fill the list of common values, and leave out sellers 11 to 15.
CALL pg_temp.make('listings', 200000, $$CASE WHEN random() < 0.6 THEN 1 + floor(random() * 10)::int
    WHEN random() < 0.2 THEN 11 + floor(random() * 5)::int ELSE 1000 + n END AS seller$$);

-- new_value, grown_value and stale: changed after ANALYZE, below.
CALL pg_temp.make('tickets', 100000,
    $$(ARRAY['open', 'closed', 'held'])[1 + floor(random() * 3)] AS status$$);
CALL pg_temp.make('jobs', 100000, $$CASE WHEN random() < 0.005 THEN 'queued'
    WHEN random() < 0.5 THEN 'done' ELSE 'archived' END AS state$$);
CALL pg_temp.make('devices', 100000, 'floor(random() * 8)::int AS firmware');

-- override: far too high, and far too low.
CALL pg_temp.make('sessions', 100000, 'floor(random() * 1000)::int AS account');
ALTER TABLE sessions ALTER account SET (n_distinct = -1);
CALL pg_temp.make('parcels', 100000, 'n % 20000 AS route');
ALTER TABLE parcels ALTER route SET (n_distinct = 100);

-- dependent: the city decides the country and the zone. Each column's own statistics are right.
CALL pg_temp.make('addresses', 100000, $$'city ' || n % 40 AS city,
    'country ' || n % 20 AS country, n % 40 + 100 AS zone$$);
ALTER TABLE addresses ALTER city SET STATISTICS 100, ALTER country SET STATISTICS 100,
    ALTER zone SET STATISTICS 100;

-- Partitioned: new_value in kind, and dependent in make and model.
CREATE TABLE events (id int, month int, kind text, make int, model int) PARTITION BY LIST (month);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1) WITH (autovacuum_enabled = off);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2) WITH (autovacuum_enabled = off);
CREATE TABLE events_3 PARTITION OF events FOR VALUES IN (3) WITH (autovacuum_enabled = off);
ALTER TABLE events ALTER make SET STATISTICS 100, ALTER model SET STATISTICS 100;
INSERT INTO events
SELECT n, 1 + n % 3, 'kind ' || floor(random() * 4), n % 25, n % 50
FROM generate_series(1, 120000) AS n;

CALL pg_temp.make('profiles', 100000, '''name '' || n AS name');

ANALYZE;

UPDATE tickets SET status = 'escalated' WHERE random() < 0.08;
UPDATE events SET kind = 'refund' WHERE random() < 0.08;
UPDATE jobs SET state = 'queued' WHERE random() < 0.2;
UPDATE devices SET firmware = floor(random() * 2000);

-- no_statistics: a table that was never analyzed, and a column added since.
CALL pg_temp.make('imports', 100000,
    'floor(random() * 3)::int AS source, floor(random() * 20000)::int AS batch');
ALTER TABLE profiles ADD plan text DEFAULT 'free';

-- Keeps the tables' row counts right, so that only the planted cause is left.
VACUUM;
