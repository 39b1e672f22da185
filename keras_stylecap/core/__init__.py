"""Errors, result types, settings and files. Nothing here imports TensorFlow."""
