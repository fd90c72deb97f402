-- Which kernels of an API trace take the most time?
SELECT name, count(*) AS launches, sum(dur) AS total_ns, sum(dur) / count(*) AS mean_ns
FROM slice
WHERE category = 'kernel_dispatch'
GROUP BY name
ORDER BY total_ns DESC;
