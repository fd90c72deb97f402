-- Where does a matrix pipe stand idle longest between two uses?
WITH use AS (
  SELECT track_id, ts + dur AS idle_from, lead(ts) OVER (PARTITION BY track_id ORDER BY ts) AS next
  FROM slice
  WHERE category = 'pipe' AND name = 'matrix'
)
SELECT track.name AS pipe, idle_from AS ts, next - idle_from AS dur
FROM use
JOIN track ON track.id = track_id
WHERE next > idle_from
ORDER BY dur DESC, ts
LIMIT 20;
