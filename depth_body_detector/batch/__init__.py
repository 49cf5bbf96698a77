"""Running many recordings, here or on Dask."""
