"""Cuts a job into batches and runs them: here, as a shard, or on Dask."""
