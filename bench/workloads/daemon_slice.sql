-- A short job for SQLite that leaves nothing behind, to be timed many times over.
CREATE TABLE entry(n INTEGER PRIMARY KEY, r INTEGER, word TEXT);
CREATE INDEX entry_by_word ON entry(word);
WITH RECURSIVE next(n, r) AS (
    SELECT 0, 20011 UNION ALL SELECT n + 1, r * 48271 % 2147483647 FROM next WHERE n < 7999)
INSERT INTO entry SELECT n, r, printf('%x', r % 3000) FROM next;
SELECT count(*), max(total) FROM (
    SELECT a.r % 97, sum(b.r) AS total FROM entry a JOIN entry b USING (word) GROUP BY 1);
DROP TABLE entry;
