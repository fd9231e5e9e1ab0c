CACHE TABLE events AS
SELECT id,
       int(pmod(xxhash64(id, 1), 100)) AS small,
       int(pmod(xxhash64(id, 2), 10000)) AS medium,
       pmod(xxhash64(id, 3), :rows DIV 2) AS large,
       xxhash64(pmod(xxhash64(id, 4), :rows DIV 12)) AS sparse,
       bigint(pow(pmod(xxhash64(id, 5), 1000000) / 1000000, 6) * (:rows DIV 12)) AS skewed,
       concat('user-', hex(xxhash64(pmod(xxhash64(id, 6), :rows DIV 12)))) AS name,
       concat('https://', lower(hex(pmod(xxhash64(id, 7), 5000))), '.example/', lower(hex(xxhash64(id, 8)))) AS url,
       pmod(xxhash64(id, 9), 1000000) / 1000D AS x,
       pmod(xxhash64(id, 10), 1000000) / 1000D + 1 AS y,
       date_add(DATE '2000-01-01', int(pmod(xxhash64(id, 11), 9000))) AS day,
       if(xxhash64(id, 12) > 0, pmod(xxhash64(id, 13), 1000), NULL) AS half
FROM range(:rows);

CACHE TABLE people AS
SELECT id, xxhash64(id) AS sparse, concat('user-', hex(xxhash64(id))) AS name, int(id % 97) AS score FROM range(:rows DIV 12)
