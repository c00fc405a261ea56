"""Joins a description, an environment and the kernels into a job that yields rows."""
