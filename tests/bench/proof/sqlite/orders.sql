CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE purchase (id INTEGER PRIMARY KEY, customer INTEGER, amount INTEGER, note TEXT);
CREATE INDEX by_customer ON purchase (customer, amount);

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
INSERT INTO customer SELECT i, printf('customer %05d', i * 7919 % 5003), i % 17 FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 75000)
INSERT INTO purchase SELECT i, i * 48271 % 5000 + 1, i * 31 % 997, hex(i * 2654435761) FROM n;

SELECT 'Result', region, count(*), sum(amount), max(name)
FROM purchase JOIN customer ON customer.id = purchase.customer GROUP BY region;
UPDATE purchase SET amount = amount + 1 WHERE id % 3 = 0;
SELECT 'Result', count(DISTINCT substr(note, 1, 10)) FROM purchase WHERE note LIKE '%33%';
SELECT 'Result', id, amount FROM purchase ORDER BY note DESC LIMIT 3 OFFSET 10000;
DELETE FROM purchase WHERE amount < 200;
SELECT 'Result', count(*), sum(amount) FROM purchase;
