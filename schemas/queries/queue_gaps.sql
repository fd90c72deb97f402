-- Where does a queue stand empty longest between two kernels?
WITH kernel AS (
  SELECT name, ts, lag(ts + dur) OVER (PARTITION BY track_id ORDER BY ts) AS idle_from
  FROM slice
  WHERE category = 'kernel_dispatch'
)
SELECT idle_from AS ts, ts - idle_from AS dur, name AS before
FROM kernel
WHERE kernel.ts > idle_from
ORDER BY dur DESC, idle_from
LIMIT 20;
