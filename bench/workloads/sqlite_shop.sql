-- SQLite's training job: a shop loads orders, reports on them, and amends them.

CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT, joined INTEGER);
CREATE TABLE product(id INTEGER PRIMARY KEY, code TEXT UNIQUE, category INTEGER, price REAL,
                     stock INTEGER);
CREATE TABLE purchase(id INTEGER PRIMARY KEY, customer INTEGER, day INTEGER, state TEXT);
CREATE TABLE item(purchase INTEGER, line INTEGER, product INTEGER, quantity INTEGER,
                  PRIMARY KEY(purchase, line)) WITHOUT ROWID;
CREATE INDEX purchase_by_customer ON purchase(customer, day);
CREATE TRIGGER take_stock AFTER INSERT ON item WHEN new.quantity > 6 BEGIN
    UPDATE product SET stock = stock - new.quantity WHERE id = new.product;
END;

CREATE TABLE draw(n INTEGER PRIMARY KEY, r INTEGER);
WITH RECURSIVE next(n, r) AS (
    SELECT 0, 20011 UNION ALL SELECT n + 1, r * 48271 % 2147483647 FROM next WHERE n < 89999)
INSERT INTO draw SELECT * FROM next;

BEGIN;
INSERT INTO customer
SELECT n, printf('%s %x', substr('AdaBeaCalDevEliFayGus', r % 7 * 3 + 1, 3), r),
       'city ' || (r / 7 % 120), r / 1000 % 3650
FROM draw WHERE n < 6000;
INSERT INTO product
SELECT n, printf('P-%05d-%d', r % 100000, n), r % 40, r % 20000 / 100.0, 500
FROM draw WHERE n < 2500;
INSERT INTO purchase
SELECT n, r % 6000, n / 80, CASE r / 11 % 10 WHEN 0 THEN 'open' WHEN 1 THEN 'returned' ELSE 'paid' END
FROM draw WHERE n < 30000;
INSERT INTO item SELECT n / 3, n % 3, r % 2500, 1 + r / 13 % 8 FROM draw;
CREATE INDEX item_by_product ON item(product);
COMMIT;

SELECT city, count(*), round(sum(quantity * price)) AS revenue
FROM purchase JOIN customer ON customer.id = customer
JOIN item ON purchase = purchase.id JOIN product ON product.id = product
WHERE state = 'paid' GROUP BY city ORDER BY revenue DESC LIMIT 5;

SELECT category, count(DISTINCT purchase), max(quantity)
FROM product JOIN item ON product = product.id WHERE price BETWEEN 20 AND 120
GROUP BY category ORDER BY 2 DESC, 1 LIMIT 5;

SELECT count(*), sum(length(upper(name))) FROM customer
WHERE name LIKE '%a%1%' AND EXISTS (SELECT 1 FROM purchase WHERE customer = customer.id AND day > 200);

SELECT max(gap) FROM (
    SELECT day - lag(day) OVER (PARTITION BY customer ORDER BY day) AS gap FROM purchase);

SELECT name, day FROM purchase JOIN customer ON customer.id = customer
ORDER BY name DESC, day LIMIT 3 OFFSET 20000;

BEGIN;
UPDATE purchase SET state = 'paid', day = day + 2 WHERE state = 'open';
UPDATE product SET price = round(price * 1.04, 2) WHERE category % 3 = 0;
DELETE FROM item WHERE purchase IN (SELECT id FROM purchase WHERE state = 'returned');
DELETE FROM purchase WHERE state = 'returned';
COMMIT;

SELECT count(*), sum(quantity), (SELECT sum(stock) FROM product) FROM item;

DROP TABLE customer;
DROP TABLE product;
DROP TABLE purchase;
DROP TABLE item;
DROP TABLE draw;
