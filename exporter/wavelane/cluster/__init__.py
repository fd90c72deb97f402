"""Convert each rank of a job to a trace of its own, on threads or on a Dask cluster."""
