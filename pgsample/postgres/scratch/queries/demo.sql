-- The table of `pgsample demo`. To try it elsewhere: psql -f demo.sql, then pgsample report orders
--
-- ANALYZE goes wrong once a table has many more pages than 300 times the statistics target. A
-- target of 10 lets a million rows show what ten million would at the default.

SELECT setseed(0.5);

CREATE TABLE orders (
    id          bigint NOT NULL,
    customer_id int    NOT NULL, -- clustered: 25 orders in a row, the customers in no order
    product_id  int    NOT NULL, -- scattered: just as many values, each all over the table
    referrer    text   NOT NULL, -- skewed: a few busy sites, and a long tail seen once each
    status      text   NOT NULL
) WITH (fillfactor = 40);        -- as few rows to a page as a table of twenty columns has

INSERT INTO orders
SELECT id,
       (id - 1) / 25 * 7919 % 40000 + 1,
       1 + floor(random() * 40000),
       'site-' || CASE WHEN random() < 0.9 THEN floor(500 ^ random()) ELSE 1000 + id END || '.example',
       (ARRAY['new', 'paid', 'shipped', 'returned'])[1 + floor(random() * 4)]
FROM generate_series(1, 1000000) AS id;

ALTER TABLE orders
    ADD PRIMARY KEY (id),
    ALTER id SET STATISTICS 10,
    ALTER customer_id SET STATISTICS 10,
    ALTER product_id SET STATISTICS 10,
    ALTER referrer SET STATISTICS 10,
    ALTER status SET STATISTICS 10;

CREATE INDEX ON orders (customer_id);

ANALYZE orders;
