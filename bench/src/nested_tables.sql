CACHE TABLE parcels AS
SELECT id, depot, sent,
       named_struct(
         'name', concat('customer-', hex(xxhash64(id % 50000))),
         'floor', int(pmod(xxhash64(id, 1), 30)),
         'address', named_struct('town', concat('town ', pmod(xxhash64(id, 2), 400)), 'code', int(pmod(xxhash64(id, 3), 90000))),
         'note', concat('leave it with number ', pmod(xxhash64(id, 4), 1000000))) AS recipient,
       transform(sequence(0, int(pmod(xxhash64(id, 5), 8))), stop -> named_struct(
         'hub', int(pmod(xxhash64(id, stop, 6), 500)),
         'minutes', int(pmod(xxhash64(id, stop, 7), 600)),
         'carrier', concat('carrier ', pmod(xxhash64(id, stop, 8), 12)))) AS legs,
       map_from_entries(transform(sequence(0, int(pmod(xxhash64(id, 9), 6))), n ->
         struct(concat('fee', pmod(id + n, 9)), int(pmod(xxhash64(id, n, 10), 900))))) AS fees,
       concat('{"scanner":{"model":"m', pmod(xxhash64(id, 11), 40), '","battery":', pmod(xxhash64(id, 12), 101),
              '},"grams":[', pmod(xxhash64(id, 13), 5000), ',', pmod(xxhash64(id, 14), 5000),
              '],"signed":', xxhash64(id, 15) > 0, ',"label":"', hex(xxhash64(id, 16)), '"}') AS scan
FROM (SELECT id, int(pmod(xxhash64(id, 17), 20000)) AS depot, pmod(xxhash64(id, 18), 10000000) AS sent FROM range(:rows DIV 6));

CACHE TABLE shifts AS
SELECT id AS shift, id * 2000 AS opens, id * 2000 + pmod(xxhash64(id), 5000) AS closes FROM range(5000)
