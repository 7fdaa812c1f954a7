-- SQLite's timed job: a forum loads posts and votes, walks threads, ranks members, and prunes.

CREATE TABLE member(id INTEGER PRIMARY KEY, handle TEXT UNIQUE, karma INTEGER DEFAULT 0);
CREATE TABLE post(id INTEGER PRIMARY KEY, parent INTEGER, author INTEGER, board TEXT, body TEXT,
                  score REAL);
CREATE TABLE vote(post INTEGER, member INTEGER, weight INTEGER, UNIQUE(post, member));
CREATE INDEX post_by_parent ON post(parent);

CREATE TABLE noise(n INTEGER PRIMARY KEY, r INTEGER);
WITH RECURSIVE step(n, r) AS (
    SELECT 1, 777 UNION ALL SELECT n + 1, r * 16807 % 2147483647 FROM step LIMIT 70000)
INSERT INTO noise SELECT * FROM step;

BEGIN;
INSERT INTO member(id, handle) SELECT n, 'user_' || (r % 9973) || '_' || n FROM noise LIMIT 4000;
INSERT INTO post
SELECT n, CASE WHEN r % 6 > 0 AND n > 200 THEN n - 1 - r / 6 % 200 END, 1 + r / 100 % 4000,
       printf('board-%02d', r / 17 % 30),
       printf('%s number %d, see %x', substr('question answer   remark   ', r % 3 * 9 + 1, 8), n, r),
       0
FROM noise LIMIT 36000;
INSERT INTO vote SELECT 1 + r % 190 * (r / 190 % 190), 1 + r / 40000 % 4000, r % 5 - 1
FROM noise WHERE true ON CONFLICT DO UPDATE SET weight = weight + excluded.weight;
CREATE INDEX post_by_author ON post(author, board);
COMMIT;

UPDATE post SET score = (SELECT total(weight) FROM vote WHERE post = post.id) / 2;
UPDATE member SET karma = (SELECT coalesce(sum(score), 0) FROM post WHERE author = member.id);

WITH RECURSIVE thread(root, id, depth) AS (
    SELECT id, id, 0 FROM post WHERE parent IS NULL
    UNION ALL SELECT root, post.id, depth + 1 FROM thread JOIN post ON parent = thread.id)
SELECT root, count(*), max(depth) FROM thread GROUP BY root ORDER BY 2 DESC, 1 LIMIT 5;

SELECT board, handle, posts FROM (
    SELECT board, author, count(*) AS posts,
           row_number() OVER (PARTITION BY board ORDER BY count(*) DESC, author) AS place
    FROM post WHERE board < 'board-12' GROUP BY board, author)
JOIN member ON member.id = author WHERE place = 1 ORDER BY board LIMIT 5;

SELECT board, count(DISTINCT member), round(avg(karma), 3)
FROM vote JOIN post ON post.id = post JOIN member ON member.id = member
WHERE weight > 0 GROUP BY board ORDER BY 2 DESC, 1 LIMIT 5;

SELECT count(*), max(lower(body)) FROM post WHERE body LIKE 'answer%see %f%';

BEGIN;
DELETE FROM vote WHERE weight = 0;
DELETE FROM post WHERE score <= 0 AND id % 4 = 0 AND id NOT IN (SELECT parent FROM post WHERE parent);
COMMIT;

SELECT count(*), total(score), (SELECT count(*) FROM vote) FROM post;

DROP TABLE member;
DROP TABLE post;
DROP TABLE vote;
DROP TABLE noise;
