"""Readers, photos, the feature cache and input pipelines."""
