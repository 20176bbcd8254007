-- 5,000 small tables that were never analyzed, as after a restore, for scripts/bench_many_tables.py.
-- They have 20 to 2,000 rows, so half of them are large enough for that to be a fault.

SELECT setseed(0.625);

DO $$
BEGIN
    FOR i IN 1..5000 LOOP
        EXECUTE format(
            $sql$CREATE TABLE tenant_%s WITH (autovacuum_enabled = off) AS
                 SELECT n AS id, floor(random() * 50)::int AS owner, 'kind ' || n %% 7 AS kind
                 FROM generate_series(1, %s) AS n$sql$,
            i, 20 * (1 + i % 100));
        EXECUTE format('ALTER TABLE tenant_%s ADD PRIMARY KEY (id)', i);
        -- One transaction would run out of locks.
        IF i % 100 = 0 THEN
            COMMIT;
        END IF;
    END LOOP;
END
$$;
