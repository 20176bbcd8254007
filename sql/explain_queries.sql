-- The queries of scripts/bench_explain.py. Above each is what explain_tables.sql planted for it:
-- "cause: table(columns)". Two causes are given where both words describe what was planted.
-- "none" marks a query whose plan is slow or misestimated for no fault of the statistics.

-- layout: order_lines(order_id)
SELECT order_id, sum(amount) FROM order_lines GROUP BY order_id;

-- layout: order_lines(order_id)
SELECT * FROM order_lines WHERE order_id = 7001;

-- layout: order_lines(order_id)
SELECT p.label, l.amount FROM picks p JOIN order_lines l ON l.order_id = p.id;

-- layout: order_lines(order_id)
SELECT DISTINCT order_id FROM order_lines;

-- layout: order_lines(order_id)
SELECT sum(amount) FROM order_lines WHERE order_id IN (11, 5012, 9013, 17014);

-- skew: clicks(visitor)
SELECT visitor, count(*) FROM clicks GROUP BY 1;

-- skew: clicks(visitor)
SELECT count(*) FROM (SELECT DISTINCT visitor FROM clicks) AS visitors;

-- skew: clicks(visitor)
SELECT c.visitor, max(c.amount) AS most FROM clicks c GROUP BY c.visitor ORDER BY most DESC;

-- missed_value or skew: listings(seller)
SELECT * FROM listings WHERE seller = 13;

-- missed_value or skew: listings(seller)
SELECT c.email FROM listings l JOIN customers c ON c.id = l.amount + 1 WHERE l.seller = 12;

-- missed_value or skew: listings(seller)
SELECT avg(amount) FROM listings WHERE seller IN (11, 14) AND region = 2;

-- new_value: tickets(status)
SELECT * FROM tickets WHERE status = 'escalated';

-- new_value: tickets(status)
SELECT c.email, t.id FROM tickets t JOIN customers c ON c.id = t.id WHERE t.status = 'escalated';

-- new_value: tickets(status)
SELECT region, count(*) FROM tickets WHERE amount < 500 AND status = 'escalated' GROUP BY region;

-- new_value: tickets(status)
WITH urgent AS MATERIALIZED (SELECT * FROM tickets WHERE status = 'escalated')
SELECT count(*) FROM urgent;

-- new_value: events(kind)
SELECT * FROM events WHERE kind = 'refund';

-- new_value: events(kind)
SELECT count(*) FROM events WHERE month = 2 AND kind = 'refund';

-- grown_value: jobs(state)
SELECT * FROM jobs WHERE state = 'queued' ORDER BY amount;

-- grown_value: jobs(state)
SELECT * FROM customers c
WHERE EXISTS (SELECT FROM jobs j WHERE j.id = c.id AND j.state = 'queued');

-- grown_value: jobs(state)
SELECT j.id, p.label FROM jobs j LEFT JOIN picks p ON p.id = j.amount
WHERE 'queued' = j.state AND j.region <> 1;

-- stale: devices(firmware)
SELECT firmware, count(*) FROM devices GROUP BY firmware;

-- stale: devices(firmware)
SELECT * FROM devices WHERE firmware = 3;

-- stale or new_value: devices(firmware)
SELECT * FROM devices WHERE firmware BETWEEN 500 AND 900;

-- override: sessions(account)
SELECT account, count(*) FROM sessions GROUP BY account;

-- override: sessions(account)
SELECT * FROM sessions WHERE account = 417;

-- override: sessions(account)
SELECT count(*) FROM picks, sessions WHERE account = picks.id;

-- override: parcels(route)
SELECT route, sum(amount) FROM parcels GROUP BY route;

-- override: parcels(route)
SELECT * FROM parcels JOIN picks ON picks.id = route;

-- override: parcels(route)
SELECT * FROM public.parcels WHERE route = 12345;

-- no_statistics: imports(source)
SELECT * FROM imports WHERE source = 1;

-- no_statistics: imports(batch)
SELECT batch, count(*) FROM imports GROUP BY batch;

-- no_statistics: imports(source)
SELECT i.id FROM imports i JOIN payments p USING (id) WHERE i.source = 2 AND p.method = 'card';

-- no_statistics: profiles(plan)
SELECT name FROM profiles WHERE plan = 'free' AND amount >= 300;

-- dependent: addresses(city, country)
SELECT * FROM addresses WHERE city = 'city 27' AND country = 'country 7';

-- dependent: addresses(city, zone)
SELECT city, zone, count(*) FROM addresses GROUP BY city, zone;

-- dependent: addresses(city, zone)
SELECT c.email FROM addresses a JOIN customers c ON c.id = a.id
WHERE a.zone = 105 AND a.city = 'city 5';

-- dependent: addresses(city, country)
SELECT id FROM addresses WHERE city = 'city 3' AND region = 1 AND country = 'country 3';

-- dependent: events(make, model)
SELECT * FROM events WHERE make = 7 AND model = 32;

-- none: right, but there is no index
SELECT * FROM payments WHERE customer_id = 4242;

-- none: right
SELECT c.tier, sum(p.amount) FROM payments p JOIN customers c ON c.id = p.customer_id
WHERE p.day >= DATE '2025-01-01' GROUP BY c.tier;

-- none: the columns are independent
SELECT * FROM payments WHERE method = 'cash' AND region = 3 AND amount < 400;

-- none: right, but the sort is large
SELECT * FROM payments ORDER BY note;

-- none: the limit stops the scan early
SELECT * FROM payments WHERE method = 'wire' LIMIT 5;

-- none: a function hides the column
SELECT * FROM customers WHERE lower(email) = 'user77@example.com';

-- none: arithmetic hides the column
SELECT * FROM payments WHERE amount + 0 = amount;

-- none: the planner guesses a function's rows
SELECT * FROM regexp_split_to_table('a b c', ' ') AS word CROSS JOIN picks;

-- none: the planner guesses the depth of a recursion
WITH RECURSIVE chain(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM chain WHERE n < 5000)
SELECT * FROM chain JOIN customers ON id = n;

-- none: the planner guesses what HAVING keeps
SELECT region, method FROM payments GROUP BY region, method HAVING count(*) < 0;

-- none: the subquery's value is unknown when planning
SELECT * FROM payments WHERE amount > (SELECT max(id) * 10 - 5 FROM picks);

-- none: the table has a fault, but in a column that the query does not use
SELECT * FROM tickets WHERE region = 2;
