-- The pages, back office and reports of the marketplace in marketplace.sql.
-- Shop 1 is the largest, 40 is middling, 1500 is small, and 2001 arrived after ANALYZE.

-- recent_orders_of_shop
SELECT o.id, o.cents, c.email
FROM orders o JOIN customers c ON c.id = o.customer_id
WHERE o.shop_id = 40 ORDER BY o.placed_at DESC LIMIT 25;

-- recent_orders_of_new_shop
SELECT o.id, o.cents, c.email
FROM orders o JOIN customers c ON c.id = o.customer_id
WHERE o.shop_id = 2001 ORDER BY o.placed_at DESC LIMIT 25;

-- takings_of_new_shop
SELECT status, count(*), sum(cents) FROM orders WHERE shop_id = 2001 GROUP BY status;

-- catalogue_of_new_shop
SELECT id, title, cents FROM products WHERE shop_id = 2001 ORDER BY cents LIMIT 48;

-- best_sellers_of_shop
SELECT i.product_id, sum(i.quantity) AS sold
FROM orders o JOIN order_items i ON i.order_id = o.id
WHERE o.shop_id = 1500 GROUP BY i.product_id ORDER BY sold DESC LIMIT 10;

-- order_page
SELECT p.title, i.quantity, i.cents
FROM order_items i JOIN products p ON p.id = i.product_id WHERE i.order_id = 271828;

-- order_history
SELECT o.id, o.placed_at, o.cents
FROM customers c JOIN orders o ON o.customer_id = c.id
WHERE c.email = 'buyer31415@example.com' ORDER BY o.placed_at DESC;

-- largest_customers
SELECT customer_id, sum(cents) AS spent FROM orders
WHERE status <> 'cancelled' GROUP BY customer_id ORDER BY spent DESC LIMIT 100;

-- monthly_revenue_by_tier
SELECT s.tier, date_trunc('month', o.placed_at) AS month, sum(o.cents)
FROM orders o JOIN shops s ON s.id = o.shop_id GROUP BY s.tier, month ORDER BY month, s.tier;

-- customers_in_market
SELECT count(*) FROM customers WHERE country = 'country 4' AND currency = 'currency 1';

-- revenue_by_currency
SELECT c.currency, sum(o.cents)
FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY c.currency;

-- brand_page
SELECT id, title, cents FROM products
WHERE department = 'department 2' AND category = 'category 24' AND brand = 'brand 123'
ORDER BY cents LIMIT 48;

-- revenue_by_department
SELECT p.department, sum(i.quantity * i.cents)
FROM order_items i JOIN products p ON p.id = i.product_id GROUP BY p.department;

-- last_sale_of_listings
SELECT p.id, p.title,
       (SELECT i.order_id FROM order_items i WHERE i.product_id = p.id ORDER BY i.id DESC LIMIT 1)
FROM products p WHERE p.id IN (70411, 70412, 70413);

-- product_reviews
SELECT stars, body FROM reviews WHERE product_id = 77 ORDER BY stars DESC LIMIT 20;

-- rating_by_department
SELECT p.department, avg(r.stars)
FROM reviews r JOIN products p ON p.id = r.product_id GROUP BY p.department;

-- payment_by_reference
SELECT id, order_id, status FROM payments
WHERE upper(reference) = 'PAY-CA1305BA0CDB' ORDER BY id DESC LIMIT 1;

-- payout_statement
SELECT method, count(*), sum(cents) FROM payments WHERE payout_id = 210000 GROUP BY method;

-- instant_payout
SELECT p.cents, o.shop_id
FROM payments p JOIN orders o ON o.id = p.order_id WHERE p.payout_id = 216543;

-- refunds_by_method
SELECT method, count(*) FILTER (WHERE status = 'refunded'), count(*) FROM payments GROUP BY method;

-- order_tracking
SELECT carrier, service, status FROM shipments WHERE order_id = 388123;

-- held_shipments
SELECT s.id, s.depot, c.reason, c.cents
FROM shipments s LEFT JOIN claims c ON c.shipment_id = s.id AND c.status = 'open'
WHERE s.status = 'held';

-- claims_by_carrier
SELECT s.carrier, c.reason, sum(c.cents)
FROM claims c JOIN shipments s ON s.id = c.shipment_id GROUP BY s.carrier, c.reason;

-- delivery_times
SELECT carrier, service, depot, count(*), avg(days) FROM shipments
GROUP BY carrier, service, depot ORDER BY carrier, service, depot;

-- session_timeline
SELECT kind, path, happened_at FROM events WHERE session_id = 601350 ORDER BY happened_at;

-- steps_before_purchase
SELECT e.kind, count(*)
FROM orders o JOIN events e ON e.session_id = o.session_id
WHERE o.shop_id = 2 GROUP BY e.kind;

-- visits_to_page
SELECT kind, count(*) FROM events WHERE path = '/p/54321' GROUP BY kind;

-- funnel
SELECT kind, count(*) FROM events WHERE happened_at >= '2025-07-01' GROUP BY kind;

-- searches_without_results
SELECT phrase, count(*) AS times FROM searches
WHERE results = 0 GROUP BY phrase ORDER BY times DESC LIMIT 50;

-- demand_for_phrase
SELECT count(*), avg(results) FROM searches WHERE phrase = 'phrase 700';

-- transfer_note
SELECT m.quantity, p.title
FROM stock_movements m JOIN products p ON p.id = m.product_id WHERE m.transfer_id = 403456;

-- stock_of_product
SELECT warehouse, sum(quantity) FROM stock_movements WHERE product_id = 4242 GROUP BY warehouse;

-- transfers_by_warehouse
SELECT warehouse, count(DISTINCT transfer_id), sum(quantity) FROM stock_movements GROUP BY warehouse;
