-- A healthy application database, and the functions that keep it busy, for scripts/check_quiet.py.
-- ANALYZE counts every column here within 2x. A batch has about 400 orders, and a day 5 batches.

SELECT setseed(0.25);

CREATE TABLE countries (
    id     int  PRIMARY KEY,
    name   text NOT NULL UNIQUE,
    region text NOT NULL
);

INSERT INTO countries
SELECT id, 'country ' || id, (ARRAY['africa', 'americas', 'asia', 'europe', 'oceania'])[1 + id % 5]
FROM generate_series(1, 200) AS id;

CREATE TABLE orders (
    id          bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_id   int         NOT NULL, -- a few large tenants and many small ones
    customer_id int         NOT NULL,
    country_id  int         NOT NULL,
    order_date  date        NOT NULL,
    created_at  timestamptz NOT NULL,
    batch_id    int         NOT NULL,
    batch_uuid  uuid        NOT NULL, -- version 7, which begins with the time
    status      text        NOT NULL,
    shipped_at  timestamptz,          -- filled in later
    total       numeric(10, 2) NOT NULL,
    note        text
);

CREATE SEQUENCE batches;

-- Only the history has orders that arrive in a later state than 'new'.
CREATE FUNCTION place_batch(tenant int DEFAULT NULL, state text DEFAULT 'new') RETURNS int
LANGUAGE plpgsql AS $$
DECLARE
    batch  int := nextval('batches');
    size   int := 200 + floor(random() * 400);
    span   interval := interval '1 day' / 5;
    opened timestamptz := timestamptz '2024-01-01 00:00+00' + batch * span;
    token  uuid := lpad(to_hex((extract(epoch FROM opened) * 1000)::bigint), 12, '0')
                   || '7' || left(md5(random()::text), 3) || '8' || left(md5(random()::text), 15);
BEGIN
    INSERT INTO orders (tenant_id, customer_id, country_id, order_date, created_at, batch_id,
                        batch_uuid, status, shipped_at, total, note)
    SELECT coalesce(tenant, floor(81 ^ random())), 1 + floor(random() * 50000),
           floor(201 ^ random()), placed::date, placed, batch, token,
           CASE WHEN cancelled THEN 'cancelled' ELSE state END,
           CASE WHEN state IN ('shipped', 'delivered') AND NOT cancelled
                THEN placed + (1 + random()) * interval '1 day' END,
           5 + 300 * random() * random(),
           CASE WHEN random() < 0.1 THEN 'reference ' || md5(random()::text) END
    FROM (SELECT opened + span * (n - random()) / size AS placed,
                 state <> 'new' AND random() < 0.03 AS cancelled
          FROM generate_series(1, size) AS n) AS arrivals;
    RETURN size;
END $$;

SELECT count(place_batch(state => CASE WHEN age < 2 THEN 'new' WHEN age < 7 THEN 'paid'
                                       WHEN age < 22 THEN 'shipped' ELSE 'delivered' END))
FROM generate_series(1824, 0, -1) AS age;

ALTER TABLE orders ADD FOREIGN KEY (country_id) REFERENCES countries;
CREATE INDEX ON orders (tenant_id);
CREATE INDEX ON orders (customer_id);
CREATE INDEX ON orders (order_date);
CREATE INDEX ON orders (created_at);
CREATE INDEX ON orders (batch_id);
CREATE INDEX ON orders (batch_uuid);
CREATE INDEX ON orders (status);

CREATE FUNCTION advance_orders() RETURNS void LANGUAGE sql AS $$
    UPDATE orders SET status = CASE WHEN random() < 0.03 THEN 'cancelled' ELSE 'paid' END
    WHERE status = 'new' AND batch_id <= (SELECT max(batch_id) - 2 FROM orders);
    UPDATE orders SET status = 'shipped', shipped_at = created_at + (1 + random()) * interval '1 day'
    WHERE status = 'paid' AND batch_id <= (SELECT max(batch_id) - 7 FROM orders);
    UPDATE orders SET status = 'delivered'
    WHERE status = 'shipped' AND batch_id <= (SELECT max(batch_id) - 22 FROM orders);
$$;

CREATE TABLE jobs (
    id        bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind      text        NOT NULL,
    status    text        NOT NULL DEFAULT 'queued',
    attempts  int         NOT NULL DEFAULT 0,
    worker    int,
    queued_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    payload   jsonb       NOT NULL
);

CREATE INDEX ON jobs (status);

CREATE FUNCTION enqueue(how_many int) RETURNS void LANGUAGE sql AS $$
    INSERT INTO jobs (kind, payload)
    SELECT (ARRAY['email', 'webhook', 'invoice', 'export', 'refund'])[floor(6 ^ random())],
           jsonb_build_object('request', md5(random()::text))
    FROM generate_series(1, how_many);
$$;

-- Workers end their jobs and take the next ones. The last 60,000 jobs are kept.
CREATE FUNCTION work_queue(capacity int) RETURNS void LANGUAGE sql AS $$
    UPDATE jobs SET status = CASE WHEN random() < 0.02 THEN 'failed'
                                  WHEN random() < 0.05 AND attempts < 3 THEN 'queued'
                                  ELSE 'done' END
    WHERE status = 'running';
    UPDATE jobs SET status = 'running', attempts = attempts + 1, worker = 1 + floor(random() * 16)
    WHERE id IN (SELECT id FROM jobs WHERE status = 'queued' ORDER BY id LIMIT capacity);
    DELETE FROM jobs
    WHERE status IN ('done', 'failed') AND id <= (SELECT max(id) - 60000 FROM jobs);
$$;

SELECT enqueue(60000);

SELECT work_queue(60000) FROM generate_series(1, 3);

VACUUM ANALYZE;
