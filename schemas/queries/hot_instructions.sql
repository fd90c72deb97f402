-- Which instructions hold the waves longest? Waves wait side by side, so this is no share of time.
SELECT
  printf('0x%x', extract_arg(arg_set_id, 'debug.pc')) AS pc,
  name,
  count(*) AS hits,
  sum(dur) AS total
FROM slice
WHERE category GLOB 'inst.*'
GROUP BY extract_arg(arg_set_id, 'debug.code_object_id'), pc, name
ORDER BY total DESC, pc
LIMIT 20;
