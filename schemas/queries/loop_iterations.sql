-- How many cycles does an iteration of each loop take?
WITH lap AS (
  SELECT
    name,
    extract_arg(arg_set_id, 'debug.iterations') AS iterations,
    extract_arg(arg_set_id, 'debug.cycles') AS cycles
  FROM slice
  WHERE category = 'loop'
)
SELECT
  name,
  sum(iterations) AS iterations,
  sum(cycles) / sum(iterations) AS mean_cycles,
  min(cycles / iterations) AS fastest,
  max(cycles / iterations) AS slowest
FROM lap
WHERE cycles IS NOT NULL
GROUP BY name
ORDER BY sum(cycles) DESC;
