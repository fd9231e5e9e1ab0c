-- struct_fields
SELECT recipient.floor, count(*), max(recipient.address.code) FROM parcels WHERE recipient.address.town < 'town 3' GROUP BY 1 ORDER BY 1
-- array_access
SELECT sum(size(legs)), sum(legs[0].minutes), sum(element_at(legs, -1).hub) FROM parcels
-- map_lookup
SELECT sum(fees['fee1']), count(fees['fee7']) FROM parcels
-- explode_array
SELECT leg.carrier, count(*), sum(leg.minutes) FROM parcels LATERAL VIEW explode(legs) AS leg GROUP BY 1 ORDER BY 1
-- explode_map
SELECT fee, sum(cents) FROM parcels LATERAL VIEW explode(fees) AS fee, cents GROUP BY 1 ORDER BY 1
-- lambda_chain
SELECT sum(aggregate(transform(filter(legs, leg -> leg.hub % 3 = 0), leg -> leg.minutes * 2), 0, (total, minutes) -> total + minutes)) FROM parcels
-- lambda_exists
SELECT count(*) FROM parcels WHERE exists(legs, leg -> leg.minutes > 590 AND leg.hub < depot)
-- sort_nested
SELECT id, size(legs), recipient.name FROM (SELECT id, legs, recipient FROM parcels ORDER BY sent, id LIMIT 3 OFFSET 100000)
-- json_paths
SELECT get_json_object(scan, '$.scanner.model'), sum(int(get_json_object(scan, '$.grams[1]'))) FROM parcels GROUP BY 1 ORDER BY 1
-- json_parse
SELECT sum(parsed.scanner.battery), count_if(parsed.signed), sum(size(parsed.grams))
FROM (SELECT from_json(scan, 'scanner STRUCT<battery: INT>, signed BOOLEAN, grams ARRAY<INT>') AS parsed FROM parcels)
-- json_write
SELECT sum(length(to_json(recipient))) FROM parcels
-- collect_lists
SELECT max(size(ids)), sum(array_min(ids)) FROM (SELECT collect_list(id) AS ids FROM parcels GROUP BY depot)
-- collect_sets
SELECT sum(size(towns)) FROM (SELECT collect_set(recipient.address.town) AS towns FROM parcels GROUP BY depot)
-- latest_by_key
SELECT sum(length(note)) FROM (SELECT max_by(recipient.note, sent * 100000000 + id) AS note FROM parcels GROUP BY depot)
-- medians
SELECT sum(middle) FROM (SELECT median(sent) AS middle FROM parcels GROUP BY depot)
-- range_join
SELECT count(*), sum(shift) FROM parcels JOIN shifts ON sent BETWEEN opens AND closes
