"""Mergeable summaries."""
