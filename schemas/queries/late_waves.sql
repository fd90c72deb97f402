-- Who comes last to the barriers, and what holds it?
SELECT
  printf('0x%x', extract_arg(arg_set_id, 'debug.barrier_pc')) AS barrier,
  extract_arg(arg_set_id, 'debug.simd') AS simd,
  extract_arg(arg_set_id, 'debug.slot') AS slot,
  name,
  count(*) AS times,
  sum(extract_arg(arg_set_id, 'debug.cycles')) AS cycles
FROM slice
WHERE category = 'barrier'
GROUP BY barrier, simd, slot, name
ORDER BY cycles DESC;
