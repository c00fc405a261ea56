"""Intervals and tests over plain arrays."""
