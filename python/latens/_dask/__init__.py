"""Work on a Dask cluster. Dask itself is imported only once a client is given."""
