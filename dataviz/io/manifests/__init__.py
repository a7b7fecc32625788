"""Manifests: lists of recordings, in tables, JSON and the layouts of toolkits."""
