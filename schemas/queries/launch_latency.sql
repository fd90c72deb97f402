-- How long after its call does each kernel start? Time in the queue counts.
SELECT
  kernel.name,
  count(*) AS launches,
  min(kernel.ts - call.ts) AS least_ns,
  sum(kernel.ts - call.ts) / count(*) AS mean_ns
FROM flow
JOIN slice AS call ON call.id = flow.slice_out
JOIN slice AS kernel ON kernel.id = flow.slice_in
WHERE kernel.category = 'kernel_dispatch'
GROUP BY kernel.name
ORDER BY mean_ns DESC;
