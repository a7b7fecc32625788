"""Stored arrays: a file for each format."""
