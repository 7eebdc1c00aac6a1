-- Other tables and queries than are measured.
CREATE TABLE book (code TEXT PRIMARY KEY, title TEXT, year INTEGER, price REAL);
CREATE TABLE loan (book TEXT, reader INTEGER, days INTEGER);

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8000)
INSERT INTO book SELECT 'B' || (i * 37 % 8009), 'Volume ' || i, 1900 + i % 120, i % 400 / 8.0 FROM n;
INSERT INTO loan SELECT code, rowid * k % 900, (rowid + k) % 30
FROM book, (SELECT 7 AS k UNION SELECT 11 UNION SELECT 13);
CREATE INDEX by_reader ON loan (reader);

SELECT year / 10, avg(price), count(*) FROM book WHERE title GLOB '*[13]' GROUP BY 1;
SELECT reader, sum(days * price) AS owed FROM loan JOIN book ON code = book
GROUP BY reader HAVING count(*) > 20 ORDER BY owed DESC LIMIT 5;
UPDATE book SET price = price * 1.1 WHERE code IN (SELECT book FROM loan WHERE days > 25);
DELETE FROM loan WHERE reader BETWEEN 100 AND 300;
SELECT count(*) FROM (SELECT book FROM loan EXCEPT SELECT code FROM book WHERE year < 1950);
