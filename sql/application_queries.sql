-- The screens and reports of the help desk in application.sql.
-- Tenant 1 is the largest, 30 is middling, 250 is small, and 401 arrived after ANALYZE.

-- inbox_large_tenant
SELECT t.id, t.subject, c.email
FROM tickets t JOIN contacts c ON c.id = t.contact_id
WHERE t.tenant_id = 1 AND t.status = 'open'
ORDER BY t.created_at DESC LIMIT 50;

-- inbox_small_tenant
SELECT t.id, t.subject, c.email
FROM tickets t JOIN contacts c ON c.id = t.contact_id
WHERE t.tenant_id = 250 AND t.status = 'open'
ORDER BY t.created_at DESC LIMIT 50;

-- inbox_new_tenant
SELECT t.id, t.subject, c.email
FROM tickets t JOIN contacts c ON c.id = t.contact_id AND c.tenant_id = t.tenant_id
WHERE t.tenant_id = 401 AND t.status = 'open'
ORDER BY t.created_at DESC LIMIT 50;

-- ticket_thread
SELECT sent_at, inbound, body FROM messages WHERE ticket_id = 345678 ORDER BY id;

-- first_message_of_ticket
SELECT id, body FROM messages WHERE ticket_id = 456789 ORDER BY id LIMIT 1;

-- open_tickets_with_last_message
SELECT t.id, last.sent_at
FROM tickets t,
     LATERAL (SELECT sent_at FROM messages m WHERE m.ticket_id = t.id ORDER BY m.id DESC LIMIT 1) last
WHERE t.tenant_id = 30 AND t.status = 'open';

-- unanswered_tickets
SELECT t.tenant_id, count(*)
FROM tickets t
WHERE t.status = 'open'
  AND NOT EXISTS (SELECT FROM messages m WHERE m.ticket_id = t.id AND NOT m.inbound)
GROUP BY t.tenant_id;

-- first_reply_time
SELECT t.priority, avg(m.replied_at - t.created_at)
FROM tickets t
JOIN (SELECT ticket_id, min(sent_at) AS replied_at FROM messages WHERE NOT inbound GROUP BY ticket_id) m
  ON m.ticket_id = t.id
GROUP BY t.priority;

-- longest_threads
SELECT ticket_id, count(*), max(sent_at) FROM messages GROUP BY ticket_id ORDER BY 2 DESC LIMIT 20;

-- messages_by_agent
SELECT t.agent_id, count(*)
FROM tickets t JOIN messages m ON m.ticket_id = t.id AND m.tenant_id = t.tenant_id
WHERE t.tenant_id = 30
GROUP BY t.agent_id;

-- messages_by_agent_new_tenant
SELECT t.agent_id, count(*)
FROM tickets t JOIN messages m ON m.ticket_id = t.id AND m.tenant_id = t.tenant_id
WHERE t.tenant_id = 401 AND t.priority = 'urgent'
GROUP BY t.agent_id;

-- urgent_by_country_new_tenant
SELECT c.country, count(*)
FROM contacts c JOIN tickets t ON t.contact_id = c.id AND t.tenant_id = c.tenant_id
WHERE c.tenant_id = 401 AND t.priority = 'urgent'
GROUP BY c.country;

-- team_load_new_tenant
SELECT a.team, t.status, count(*)
FROM agents a JOIN tickets t ON t.agent_id = a.id AND t.tenant_id = a.tenant_id
WHERE a.tenant_id = 401
GROUP BY a.team, t.status;

-- tags_new_tenant
SELECT g.tag, count(*)
FROM tickets t JOIN ticket_tags g ON g.ticket_id = t.id
WHERE t.tenant_id = 401
GROUP BY g.tag ORDER BY 2 DESC LIMIT 20;

-- agent_history
SELECT c.country, count(*)
FROM tickets t JOIN contacts c ON c.id = t.contact_id AND c.tenant_id = t.tenant_id
WHERE t.tenant_id = 30 AND t.agent_id = 590
GROUP BY c.country;

-- contact_history
SELECT id, subject FROM tickets WHERE tenant_id = 1 AND contact_id = 12345 ORDER BY created_at DESC LIMIT 10;

-- busiest_contacts
SELECT c.email, busy.tickets
FROM (SELECT contact_id, count(*) AS tickets FROM tickets GROUP BY contact_id) busy
JOIN contacts c ON c.id = busy.contact_id
ORDER BY busy.tickets DESC LIMIT 20;

-- contacts_without_tickets
SELECT count(*) FROM contacts c
WHERE c.tenant_id = 2 AND NOT EXISTS (SELECT FROM tickets t WHERE t.contact_id = c.id);

-- tickets_from_postcode
SELECT t.category, count(*)
FROM contacts c JOIN tickets t ON t.contact_id = c.id
WHERE c.country = 'country 0' AND c.city = 'city 0' AND c.postcode = 'P0'
GROUP BY t.category;

-- topic_by_plan
SELECT n.plan, count(*)
FROM tickets t JOIN tenants n ON n.id = t.tenant_id JOIN messages m ON m.ticket_id = t.id
WHERE t.category = 'category 4' AND t.topic = 'topic 42'
GROUP BY n.plan;

-- agent_league
SELECT tenant_id, agent_id, count(*), max(created_at)
FROM tickets GROUP BY tenant_id, agent_id ORDER BY 3 DESC LIMIT 20;

-- escalations
SELECT t.id, a.name, count(*)
FROM tickets t JOIN agents a ON a.id = t.agent_id JOIN messages m ON m.ticket_id = t.id
WHERE t.status = 'escalated'
GROUP BY t.id, a.name;

-- tickets_with_common_tag
SELECT t.status, count(*)
FROM ticket_tags g JOIN tickets t ON t.id = g.ticket_id
WHERE g.tag = 'tag 150'
GROUP BY t.status;

-- tickets_with_rare_tag
SELECT t.id, t.subject
FROM ticket_tags g JOIN tickets t ON t.id = g.ticket_id
WHERE g.tag = 'tag 31337'
ORDER BY t.id DESC LIMIT 10;

-- pending_deliveries
SELECT d.id, d.channel, c.email
FROM deliveries d JOIN tickets t ON t.id = d.ticket_id JOIN contacts c ON c.id = t.contact_id
WHERE d.status = 'pending'
ORDER BY d.id LIMIT 100;

-- pending_after_a_bounce
SELECT d.id FROM deliveries d
WHERE d.status = 'pending'
  AND EXISTS (SELECT FROM deliveries b WHERE b.batch_id = d.batch_id AND b.status = 'bounced');

-- first_delivery_of_each_batch
SELECT d.id, (SELECT min(b.id) FROM deliveries b WHERE b.batch_id = d.batch_id)
FROM deliveries d WHERE d.ticket_id BETWEEN 400000 AND 400020;

-- overdue_invoices
SELECT n.name, sum(l.amount)
FROM invoices i JOIN tenants n ON n.id = i.tenant_id JOIN invoice_lines l ON l.invoice_id = i.id
WHERE i.status = 'overdue'
GROUP BY n.name;

-- revenue_by_plan
SELECT n.plan, l.product, sum(l.amount)
FROM invoices i JOIN tenants n ON n.id = i.tenant_id JOIN invoice_lines l ON l.invoice_id = i.id
WHERE i.issued_on >= '2025-01-01'
GROUP BY n.plan, l.product;

-- popular_articles
SELECT article_id, count(DISTINCT visitor_id)
FROM article_views WHERE tenant_id = 1 AND viewed_at >= '2025-06-01'
GROUP BY article_id ORDER BY 2 DESC LIMIT 10;

-- returning_visitors
SELECT count(*)
FROM (SELECT FROM article_views GROUP BY visitor_id HAVING max(viewed_at) > min(viewed_at)) again;

-- also_viewed
SELECT other.article_id, count(*)
FROM article_views this JOIN article_views other ON other.visitor_id = this.visitor_id
WHERE this.tenant_id = 30 AND this.article_id = 730
GROUP BY other.article_id ORDER BY 2 DESC LIMIT 5;

-- recent_audit_entries
SELECT id, action, detail FROM audit_log ORDER BY id DESC LIMIT 100;
