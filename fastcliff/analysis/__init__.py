"""Summaries, comparisons, figures and text maps. Reads results; never trains."""
