-- A table of five rows a page: 1 million rows on 200,000 pages, 1.6 GB.

CREATE TABLE letters (id bigint, sender int, thread int, sent date, status text, body text);

ALTER TABLE letters ALTER body SET STORAGE PLAIN;

INSERT INTO letters
SELECT n, abs(hashint4(n) % 50000), n / 12, DATE '2020-01-01' + n / 700,
       (ARRAY['draft', 'sent', 'read'])[1 + abs(hashint4(-n) % 3)], repeat(md5(n::text), 45)
FROM generate_series(1, 1000000) AS n;

VACUUM (FREEZE, ANALYZE) letters;
