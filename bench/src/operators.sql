-- group_millions
SELECT count(*), max(n), sum(total) FROM (SELECT large, count(*) AS n, sum(x) AS total FROM events GROUP BY large)
-- group_strings
SELECT count(*), max(n), max(name) FROM (SELECT name, count(*) AS n FROM events GROUP BY name)
-- group_several_keys
SELECT count(*), max(n), max(low) FROM (SELECT small, medium, day, count(*) AS n, min(x) AS low FROM events GROUP BY small, medium, day)
-- count_distinct
SELECT small, count(DISTINCT large) FROM events GROUP BY small ORDER BY small
-- sort_numbers
SELECT id, x FROM events ORDER BY x, id LIMIT 5 OFFSET 5000000
-- sort_strings
SELECT id, url FROM events ORDER BY url, id LIMIT 5 OFFSET 5000000
-- top_k
SELECT id, name, x FROM events ORDER BY x DESC, id LIMIT 100
-- rank_window
SELECT sum(place * small) FROM (SELECT small, rank() OVER (PARTITION BY medium ORDER BY x) AS place FROM events)
-- sliding_window
SELECT sum(high) FROM (SELECT max(x) OVER (PARTITION BY small ORDER BY id ROWS 100 PRECEDING) AS high FROM events)
-- join_strings
SELECT count(*), sum(score) FROM events JOIN people ON events.name = people.name
-- join_sparse_keys
SELECT count(*), sum(score * x) FROM events JOIN people ON events.sparse = people.sparse
-- join_skewed_keys
SELECT count(*), sum(score * x) FROM events JOIN people ON skewed = people.id
-- like
SELECT count(*) FROM events WHERE url LIKE '%abc%'
-- regular_expression
SELECT count(*) FROM events WHERE regexp_extract(url, '/([0-9]+)[a-f]{3}', 1) <> ''
-- double_arithmetic
SELECT sum(x * y + x / y - sqrt(x) * 0.5), sum((x - y) * (x - y) + abs(x - 500) * y) FROM events
-- logarithms
SELECT max(ln(y) + exp(x / 1000)) FROM events
-- string_functions
SELECT sum(length(replace(upper(substring(url, 9, 12)), 'A', ''))) FROM events
-- date_functions
SELECT year(day), month(day), count(*) FROM events GROUP BY 1, 2 ORDER BY 1, 2
-- half_null
SELECT small, count(half), sum(half * 2 + medium), sum(coalesce(half, 7)) FROM events WHERE half IS NULL OR half > 100 GROUP BY small ORDER BY small
