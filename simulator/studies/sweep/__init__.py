"""A grid of runs, on local processes or a Dask cluster."""
