-- array_access
SELECT sum(len(legs)), sum(legs[1].minutes), sum(legs[-1].hub) FROM parcels
-- explode_array
SELECT leg.carrier, count(*), sum(leg.minutes) FROM (SELECT unnest(legs) AS leg FROM parcels) GROUP BY 1 ORDER BY 1
-- explode_map
SELECT entry.key, sum(entry.value) FROM (SELECT unnest(map_entries(fees)) AS entry FROM parcels) GROUP BY 1 ORDER BY 1
-- lambda_chain
SELECT sum(list_sum([leg.minutes * 2 FOR leg IN legs IF leg.hub % 3 = 0])) FROM parcels
-- lambda_exists
SELECT count(*) FROM parcels WHERE list_bool_or([leg.minutes > 590 AND leg.hub < depot FOR leg IN legs])
-- sort_nested
SELECT id, len(legs), recipient.name FROM (SELECT id, legs, recipient FROM parcels ORDER BY sent, id LIMIT 3 OFFSET 100000)
-- json_paths
SELECT found[1], sum(found[2]::INT)
FROM (SELECT json_extract_string(scan, ['$.scanner.model', '$.grams[1]']) AS found FROM parcels) GROUP BY 1 ORDER BY 1
-- json_parse
SELECT sum(parsed.scanner.battery), count_if(parsed.signed), sum(len(parsed.grams))
FROM (SELECT from_json(scan, '{"scanner": {"battery": "INT"}, "signed": "BOOLEAN", "grams": ["INT"]}') AS parsed FROM parcels)
-- collect_lists
SELECT max(len(ids)), sum(list_min(ids)) FROM (SELECT list(id) AS ids FROM parcels GROUP BY depot)
-- collect_sets
SELECT sum(len(towns)) FROM (SELECT list(DISTINCT recipient.address.town) AS towns FROM parcels GROUP BY depot)
